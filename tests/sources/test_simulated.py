"""The simulated hospital: valid MEDS, no drift of its own, and exactly the drifts planted."""

import json
from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.builtin.common import MEASUREMENT_UNITS
from ehrdrift.study.builtin.simulated import CONCEPTS
from ehrdrift.study.simulation import DRIFTS, LAB_CODES, Hospital

SMALL = {"start": 2014, "end": 2016, "stays_per_year": 300, "inpatient_detail": False}
DETAILED = {"start": 2010, "end": 2014, "stays_per_year": 800}
WHEN = {"at": "2015-03-01", "until": "2016-02-01"}
DURING = "coalesce(time >= '2015-03-01' AND time < '2016-02-01', false)"
FEED_PREFIXES = {
    "labs": "LAB//",
    "vitals": "VITAL//",
    "diagnoses": "DIAGNOSIS//",
    "procedures": "PROCEDURE//",
    "medications": "MEDICATION//",
    "lab_orders": "LAB_ORDER//",
}
STAYS = """
    WITH admissions AS (
        SELECT subject_id, time AS admission,
               lead(time) OVER (PARTITION BY subject_id ORDER BY time) AS next_admission
        FROM events WHERE code LIKE 'HOSPITAL_ADMISSION//%'
    )
    SELECT a.*, d.time AS discharge, d.code LIKE '%//DIED' AS died,
           d.time - admission >= INTERVAL 7 DAY AS long_stay,
           coalesce(next_admission - d.time <= INTERVAL 30 DAY, false) AS readmitted
    FROM admissions a ASOF LEFT JOIN (FROM events WHERE code LIKE 'HOSPITAL_DISCHARGE//%') d
        ON a.subject_id = d.subject_id AND admission < d.time
"""
ICU_STAYS = """
    SELECT a.subject_id, a.time AS entry, coalesce(d.time, 'infinity') AS exit
    FROM (FROM events WHERE code LIKE 'ICU_ADMISSION//%') a
    ASOF LEFT JOIN (FROM events WHERE code LIKE 'ICU_DISCHARGE//%') d
        ON a.subject_id = d.subject_id AND a.time < d.time
"""


class Simulated:
    def __init__(self, folder, **settings):
        simulate(Hospital(**settings), folder)
        self.folder = folder
        self.files = sorted(folder.glob("data/*.parquet"))
        self.truth = json.loads((folder / "truth.json").read_text())["drift"]
        self.database = duckdb.connect(config={"threads": 1})
        self.database.sql(f"CREATE TABLE events AS FROM '{folder}/data/*.parquet'")
        self.database.sql(f"CREATE TABLE stays AS {STAYS}")

    def rows(self, query):
        return self.database.sql(query).fetchall()

    def value(self, query):
        return self.rows(query)[0][0]

    def events(self, where="true"):
        columns = "subject_id, time, code, numeric_value"
        return self.rows(f"SELECT {columns} FROM events WHERE {where} ORDER BY ALL")

    def codes(self, where="true"):
        return {code for (code,) in self.rows(f"SELECT DISTINCT code FROM events WHERE {where}")}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    return Simulated(folder, start=2010, end=2014, stays_per_year=4000, inpatient_detail=False)


@pytest.fixture(scope="module")
def detailed(tmp_path_factory):
    hospital = Simulated(tmp_path_factory.mktemp("detailed"), **DETAILED)
    hospital.database.sql(f"CREATE TABLE icu AS {ICU_STAYS}")
    return hospital


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("quiet"), **SMALL)


@pytest.fixture
def drifted(tmp_path):
    return lambda name, **keys: Simulated(tmp_path, **SMALL, drift=[{"name": name, **WHEN, **keys}])


def test_files_are_meds_with_each_subject_in_one_place_and_in_order(large):
    assert len(large.files) > 1
    subjects = 0
    for file in large.files:
        table = pq.read_table(file)
        assert table.schema == pa.schema(
            {
                "subject_id": pa.int64(),
                "time": pa.timestamp("us"),
                "code": pa.string(),
                "numeric_value": pa.float32(),
                "unit": pa.string(),
                "end_time": pa.timestamp("us"),
            }
        )
        keys = pa.table([table["subject_id"], table["time"].cast("int64")], ["subject", "time"])
        keys = keys.set_column(1, "time", keys["time"].fill_null(-(2**62)))
        assert keys.equals(keys.sort_by([("subject", "ascending"), ("time", "ascending")]))
        subjects += len(table["subject_id"].unique())
    assert subjects == large.value("SELECT count(DISTINCT subject_id) FROM events")


def test_metadata_describes_every_code_and_says_simulated(drifted):
    hospital = drifted("coding_switch")
    codes = pq.read_table(hospital.folder / "metadata/codes.parquet")
    assert codes.column_names == ["code", "description", "parent_codes"]
    assert len(codes["code"].unique()) == len(codes)
    assert hospital.codes() <= set(codes["code"].to_pylist())
    assert json.loads((hospital.folder / "metadata/dataset.json").read_text())["simulated"]


def test_the_settings_know_every_lab(large):
    assert large.codes("code LIKE 'LAB//%'") == set(LAB_CODES)


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(
            "FROM events WHERE code <> 'MEDS_BIRTH' AND time = date_trunc('day', time)",
            id="midnight",
        ),
        pytest.param(
            "FROM events WHERE code <> 'MEDS_BIRTH' AND year(time) NOT BETWEEN 2008 AND 2014",
            id="outside the years",
        ),
        pytest.param("FROM events WHERE (time IS NULL) <> (code LIKE 'GENDER//%')", id="static"),
        pytest.param(
            """SELECT subject_id FROM events GROUP BY ALL
               HAVING count_if(code = 'MEDS_BIRTH') <> 1 OR count_if(code LIKE 'GENDER//%') <> 1
                   OR count_if(code = 'MEDS_DEATH') > 1""",
            id="one birth, sex and death",
        ),
        pytest.param(
            """SELECT subject_id FROM events GROUP BY ALL
               HAVING max(time) > min(time) FILTER (code = 'MEDS_DEATH')""",
            id="after death",
        ),
        pytest.param(
            """FROM stays s ANTI JOIN (FROM events WHERE code = 'MEDS_DEATH') e
               ON e.subject_id = s.subject_id AND time = discharge WHERE died""",
            id="discharged dead without a death",
        ),
        pytest.param("FROM stays WHERE next_admission <= discharge", id="overlap"),
        pytest.param(
            """FROM events e ANTI JOIN stays s ON e.subject_id = s.subject_id AND time = discharge
               WHERE code LIKE 'HOSPITAL_DISCHARGE//%'""",
            id="discharge without admission",
        ),
        pytest.param(
            """FROM events e JOIN stays s USING (subject_id)
               WHERE code LIKE 'DIAGNOSIS//%' AND time >= admission AND time < discharge""",
            id="diagnosis before discharge",
        ),
        pytest.param(
            "FROM stays WHERE discharge IS NULL AND admission < '2014-09-01'", id="left open"
        ),
    ],
)
def test_no_record_is_impossible(large, detailed, faults):
    for hospital in (large, detailed):
        assert hospital.value(f"SELECT count(*) FROM ({faults})") == 0


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(
            """FROM icu ASOF LEFT JOIN stays
               ON icu.subject_id = stays.subject_id AND entry > admission
               WHERE admission IS NULL OR exit > discharge""",
            id="ICU stay outside its hospital stay",
        ),
        pytest.param(
            """FROM events ASOF LEFT JOIN icu
               ON events.subject_id = icu.subject_id AND time >= entry
               WHERE split_part(code, '//', 1) IN ('CHART', 'OUTPUT', 'INFUSION')
                 AND (entry IS NULL OR coalesce(end_time, time) > exit)""",
            id="ICU record outside the ICU",
        ),
        pytest.param(
            """FROM events ASOF LEFT JOIN stays
               ON events.subject_id = stays.subject_id AND time > admission
               WHERE split_part(code, '//', 1) IN ('CULTURE', 'ANTIBIOTIC', 'SERVICE')
                 AND (admission IS NULL OR time > discharge)""",
            id="treatment outside a stay",
        ),
        pytest.param(
            "FROM events WHERE coalesce(end_time > time, false) <> (code LIKE 'INFUSION//%')",
            id="infusions alone have an end",
        ),
        pytest.param("FROM events WHERE (numeric_value IS NULL) <> (unit IS NULL)", id="units"),
        pytest.param(
            """SELECT subject_id FROM events GROUP BY ALL
               HAVING bool_or(code = 'SERVICE//OBSTETRICS') AND bool_or(code = 'GENDER//M')""",
            id="men in obstetrics",
        ),
    ],
)
def test_no_inpatient_record_is_impossible(detailed, faults):
    assert detailed.value(f"SELECT count(*) FROM ({faults})") == 0


def test_every_concept_is_recorded_in_its_own_unit(detailed):
    for name, [pattern] in CONCEPTS.items():
        units = detailed.rows(f"SELECT DISTINCT unit FROM events WHERE code GLOB '{pattern}'")
        assert units == [(MEASUREMENT_UNITS.get(name),)], name


def test_inpatient_detail_changes_nothing_outside_the_stays(detailed, tmp_path):
    outside = """
        SELECT events.* FROM events ASOF LEFT JOIN stays
            ON events.subject_id = stays.subject_id AND time > admission
        WHERE admission IS NULL OR (time >= discharge AND code NOT LIKE 'ICU_DISCHARGE//%')
        ORDER BY ALL"""
    plain = Simulated(tmp_path, **DETAILED, inpatient_detail=False)
    assert detailed.rows(outside) == plain.rows(outside)
    assert not plain.codes("code LIKE 'ICU%'")


def test_inpatient_detail_is_modest_and_alike_in_every_year(detailed):
    years = detailed.rows("""
        SELECT count(*) / count_if(code LIKE 'HOSPITAL_ADMISSION//%'),
               count_if(code LIKE 'ICU_ADMISSION//%') / count_if(code LIKE 'HOSPITAL_ADMISSION//%')
        FROM events WHERE year(time) >= 2010 GROUP BY year(time)
    """)
    events, in_icu = zip(*years, strict=True)
    assert events == pytest.approx([250] * 5, rel=0.1)
    assert in_icu == pytest.approx([0.2] * 5, abs=0.04)


def test_temperature_climbs_in_the_days_before_a_culture(detailed):
    by_day = detailed.rows("""
        SELECT avg(numeric_value)
        FROM events JOIN (
            SELECT subject_id, time AS taken FROM events WHERE code LIKE 'CULTURE//%'
        ) USING (subject_id)
        WHERE code = 'VITAL//temperature' AND time BETWEEN taken - INTERVAL 71 HOUR AND taken
        GROUP BY epoch(taken - time)::INT // 86400 ORDER BY max(taken - time) DESC
    """)
    [(first,), (second,), (last,)] = by_day
    assert first < second < last - 0.2


def test_rates_are_plausible(large):
    [(died, long_stay, readmitted)] = large.rows(
        "SELECT avg(died::INT), avg(long_stay::INT), avg(readmitted::INT) FROM stays"
    )
    assert 0.03 < died < 0.05
    assert 0.19 < long_stay < 0.25
    assert 0.12 < readmitted < 0.16
    assert 60 < large.value("SELECT count(*) / (SELECT count(*) FROM stays) FROM events") < 100
    assert large.value("SELECT count(*) FROM stays WHERE discharge IS NULL") > 0
    assert large.value(
        "SELECT count_if(code = 'MEDS_DEATH') - count_if(code LIKE '%//DIED') FROM events"
    )


def test_every_year_is_alike_without_drift(large):
    years = large.rows("""
        WITH histories AS (
            SELECT admission, any_value(long_stay) AS long_stay,
                   any_value(readmitted) AS readmitted,
                   year(admission) - min(year(time)) FILTER (code = 'MEDS_BIRTH') AS age,
                   count_if(time BETWEEN admission - INTERVAL 365 DAY AND admission) AS history
            FROM stays JOIN events USING (subject_id) GROUP BY subject_id, admission
        )
        SELECT count(*), avg(age), avg(history), avg(long_stay::INT), avg(readmitted::INT)
        FROM histories WHERE year(admission) >= 2010 GROUP BY year(admission)
    """)
    admissions, *means = zip(*years, strict=True)
    assert admissions == pytest.approx([4000] * 5, rel=0.06)
    for yearly, tolerance in zip(means, (0.02, 0.07, 0.15, 0.2), strict=True):
        assert yearly == pytest.approx([sum(yearly) / 5] * 5, rel=tolerance)


def test_clinic_visits_do_not_thin_out_at_either_end(large):
    counts = large.rows("""
        SELECT count(*) FROM events WHERE code LIKE 'DIAGNOSIS//%' AND year(time) >= 2010
        GROUP BY year(time), quarter(time)
    """)
    quarters = [count for (count,) in counts]
    assert quarters == pytest.approx([sum(quarters) / 20] * 20, rel=0.12)


@pytest.mark.parametrize("prefix", [*FEED_PREFIXES.values(), "NOISE//"])
def test_every_family_but_noise_foretells_a_long_stay(large, prefix):
    strongest = large.value(f"""
        WITH before AS (
            SELECT subject_id, admission, code, coalesce(avg(numeric_value), count(*)) AS feature
            FROM stays JOIN events USING (subject_id)
            WHERE starts_with(code, '{prefix}')
              AND time BETWEEN admission - INTERVAL 365 DAY AND admission
            GROUP BY ALL
        ), common AS (SELECT code FROM before GROUP BY ALL ORDER BY count(*) DESC, code LIMIT 3)
        SELECT max(abs(correlation)) FROM (
            SELECT corr(coalesce(feature, 0), long_stay::INT) AS correlation
            FROM stays CROSS JOIN common LEFT JOIN before USING (subject_id, admission, code)
            GROUP BY code
        )
    """)
    assert strongest < 0.025 if prefix == "NOISE//" else strongest > 0.08


def test_most_of_a_large_vocabulary_is_seen_and_most_codes_are_rare(tmp_path):
    hospital = Simulated(tmp_path, **SMALL, vocabulary=2000)
    [(seen, typical, commonest)] = hospital.rows("""
        SELECT count(*), median(n), max(n) FROM (
            SELECT count(*) AS n FROM events WHERE numeric_value IS NULL GROUP BY code
        )
    """)
    assert 1800 < seen < 2050
    assert commonest > 100 * typical


def test_the_seed_alone_fixes_the_data(quiet, tmp_path):
    assert Simulated(tmp_path, **SMALL).files[0].read_bytes() == quiet.files[0].read_bytes()
    assert Simulated(tmp_path, **SMALL, seed=1).events() != quiet.events()


def test_a_smaller_hospital_replaces_a_larger_one(quiet, drifted, tmp_path):
    assert len(drifted("case_mix_surge").files) > len(quiet.files)
    assert Simulated(tmp_path, **SMALL).events() == quiet.events()


@pytest.mark.parametrize("seed", range(3))
def test_the_smallest_hospital_takes_every_drift(tmp_path, seed):
    drift = [{"name": name, "at": "2015-12-31"} for name in DRIFTS] * 2
    settings = {"start": 2015, "end": 2015, "stays_per_year": 1, "vocabulary": 300}
    assert len(Simulated(tmp_path, **settings, seed=seed, drift=drift).truth) == len(drift)


@pytest.mark.parametrize("name", sorted(set(DRIFTS) - {"case_mix_surge"}))
def test_a_recording_drift_touches_only_its_codes_and_dates(quiet, drifted, name):
    hospital = drifted(name)
    [truth] = hospital.truth
    assert truth.items() >= {"name": name, **WHEN}.items()
    assert all(code.startswith(FEED_PREFIXES[truth["group"]]) for code in truth["codes"])
    hit = f"{DURING} AND code IN (SELECT unnest({truth['codes'] + truth.get('new_codes', [])}))"
    assert hospital.events(f"NOT ({hit})") == quiet.events(f"NOT ({hit})")
    assert hospital.events(hit) != quiet.events(hit)


@pytest.mark.parametrize(
    ("name", "group", "new_prefix"),
    [
        ("coding_switch", "diagnoses", "DIAGNOSIS//ICD//10//"),
        ("formulary_change", "medications", "MEDICATION//"),
    ],
)
def test_replaced_codes_map_one_to_one(quiet, drifted, name, group, new_prefix):
    hospital = drifted(name, share=0.5)
    [truth] = hospital.truth
    successor = dict(zip(truth["codes"], truth["new_codes"], strict=True))
    family = f"starts_with(code, '{FEED_PREFIXES[group]}')"
    assert len(successor) == pytest.approx(len(quiet.codes(family)) / 2, rel=0.05)
    assert all(code.startswith(new_prefix) for code in successor.values())
    assert quiet.codes().isdisjoint(successor.values())
    before, after = (each.events(f"{DURING} AND {family}") for each in (quiet, hospital))
    assert after == sorted(
        (who, when, successor.get(code, code), None) for who, when, code, _ in before
    )


def test_an_order_set_gives_everyone_each_order_once(drifted):
    hospital = drifted("order_set_change")
    codes = hospital.truth[0]["codes"]
    orders = hospital.rows(f"""
        SELECT DISTINCT (
            SELECT count(*) FROM events e
            WHERE e.subject_id = s.subject_id AND code IN {codes}
              AND time BETWEEN admission - INTERVAL 12 HOUR AND admission
        ) FROM stays s WHERE admission BETWEEN '2015-03-02' AND '2016-01-31'
    """)
    assert orders == [(len(codes),)]


@pytest.mark.parametrize(
    ("keys", "code", "factor", "units"),
    [
        ({}, "LAB//creatinine", 88.4, ["mg/dL", "umol/L"]),
        ({"code": "LAB//wbc", "factor": 1000}, "LAB//wbc", 1000, ["K/uL", "K/uL/1000"]),
    ],
)
def test_a_unit_change_multiplies_values(quiet, drifted, keys, code, factor, units):
    hospital = drifted("unit_change", **keys)
    assert (hospital.truth[0]["codes"], hospital.truth[0]["factor"]) == ([code], factor)
    before, after = (each.events(f"{DURING} AND code = '{code}'") for each in (quiet, hospital))
    assert [row[3] for row in after] == pytest.approx([row[3] * factor for row in before])
    stated = f"SELECT DISTINCT {DURING}, unit FROM events WHERE code = '{code}' ORDER BY ALL"
    assert [unit for _, unit in hospital.rows(stated)] == units


@pytest.mark.parametrize(("feed", "prefix"), FEED_PREFIXES.items())
def test_an_outage_also_hides_what_other_drifts_add(tmp_path, feed, prefix):
    others = ("coding_switch", "formulary_change", "order_set_change")
    drift = [{"name": "feed_outage", "feed": feed, **WHEN}]
    drift += [{"name": name, "at": "2015-06-01"} for name in others]
    hospital = Simulated(tmp_path, **SMALL | {"inpatient_detail": True}, drift=drift)
    assert not hospital.codes(f"{DURING} AND starts_with(code, '{prefix}')")
    assert hospital.codes(f"time >= '2016-02-01' AND starts_with(code, '{prefix}')")


def test_a_surge_adds_sicker_patients_to_the_usual_ones(quiet, drifted):
    hospital = drifted("case_mix_surge", factor=4)
    last_usual = quiet.value("SELECT max(subject_id) FROM events")
    assert hospital.events(f"subject_id <= {last_usual}") == quiet.events()
    summary = "SELECT count(*), avg(long_stay::INT) FROM stays WHERE "
    during, before = DURING.replace("time", "admission"), "admission < '2015-03-01'"
    [(usual, usually_long)], [(surged, long)] = (
        each.rows(summary + during) for each in (quiet, hospital)
    )
    assert surged / usual == pytest.approx(4, rel=0.2)
    assert long > usually_long + 0.05
    assert hospital.rows(summary + before) == quiet.rows(summary + before)


def test_settings_survive_json():
    hospital = Hospital(drift=[{"name": name, "at": date(2015, 3, 1)} for name in DRIFTS])
    assert Hospital(**json.loads(json.dumps(hospital.model_dump(mode="json")))) == hospital


@pytest.mark.parametrize(
    ("drift", "message"),
    [
        ({"name": "coding_swich", **WHEN}, "Did you mean 'coding_switch'"),
        ("coding_switch", "needs `name` and `at`"),
        ({"name": "coding_switch"}, "needs `name` and `at`"),
        ({"name": "coding_switch", "at": 2015}, "Write it like 2015-10-01"),
        ({"name": "coding_switch", "at": "2009-12-31"}, "outside the years 2010 to 2019"),
        ({"name": "coding_switch", **WHEN, "until": "2020-01-02"}, "`until: 2020-01-02`, outside"),
        ({"name": "coding_switch", **WHEN, "until": "2015-03-01"}, "later than `at`"),
        ({"name": "coding_switch", **WHEN, "factor": 2}, "unknown key 'factor'"),
        ({"name": "coding_switch", **WHEN, "share": 80}, "less than or equal to 1"),
        ({"name": "unit_change", **WHEN, "code": "creatinine"}, "Did you mean 'LAB//creatinine'"),
        ({"name": "feed_outage", **WHEN, "feed": "lab"}, "Did you mean 'labs'"),
    ],
)
def test_a_wrong_drift_names_the_fix(drift, message):
    with pytest.raises(ValidationError, match=message):
        Hospital(drift=[drift])


def test_years_must_be_in_order():
    with pytest.raises(ValidationError, match="`end` is 2009"):
        Hospital(end=2009)


def test_sites_fall_in_size_and_change_no_other_event(tmp_path):
    drift = [{"name": "coding_switch", **WHEN}]
    one = Simulated(tmp_path / "one", **SMALL, drift=drift)
    three = Simulated(tmp_path / "three", **SMALL, drift=drift, sites=3)
    assert three.events("code NOT LIKE 'SITE//%'") == one.events()
    patients, times, codes, _ = zip(*three.events("code LIKE 'SITE//%'"), strict=True)
    assert list(patients) == [row[0] for row in one.events("code LIKE 'GENDER//%'")]
    assert set(times) == {None}
    shares = [codes.count(f"SITE//{number}") / len(codes) for number in (1, 2, 3)]
    assert shares == pytest.approx([6 / 11, 3 / 11, 2 / 11], abs=0.04)
