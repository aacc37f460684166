"""What `init` makes of exports as hospitals and vendors write them."""

from datetime import time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ehrdrift.cli.main import main
from ehrdrift.study.reading import read_study
from hospitals import frame, stay
from studies import drifting_table, open_data

ROWS = 900
HEADERS = {
    "de": "Patientennummer|Geburtsdatum|Aufnahmedatum|Alter|Körpertemperatur|Kreatinin"
    "|Hauptdiagnose|Nebendiagnose1|Verweildauer|Verstorben|Raucher",
    "fr": "IPP|Date de naissance|Date d'entrée|Âge|Température|Créatinine|DP|DAS1|Durée de séjour"
    "|Décès|Tabac",
    "es": "NHC|Fecha de nacimiento|Fecha de ingreso|Edad|Temperatura|Creatinina"
    "|Diagnóstico principal|Diagnóstico2|Días de estancia|Éxitus|Fumador",
    "en": "PAT_MRN_ID|BIRTH_DATE|HOSP_ADMSN_TIME|AGE_AT_ADMIT|ADMIT_TEMP|CREATININE|ADMIT_DX"
    "|SECOND_DX1|LOS_DAYS|DIED|SMOKER",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def visits():
    return drifting_table(ROWS // 3)


def proposed(data, encoding="utf-8", **how):
    if isinstance(data, pd.DataFrame):
        data.to_csv(data := "export.csv", index=False, encoding=encoding, **how)
    assert main(["init", str(data), "--encoding", encoding]) == 0
    return read_study(["study.yaml"])


def members(study):
    return {name: own.columns + own.code_columns + own.codes for name, own in study.groups.items()}


@pytest.mark.parametrize(
    ("language", "yes", "no", "encoding"),
    [
        ("de", "ja", "nein", "windows-1252"),
        ("fr", "Oui", "Non", "utf-16"),
        ("es", "Sí", "No", "utf-8"),
        ("en", "Expired", "Alive", "utf-8"),
    ],
)
def test_an_export_in_four_languages(visits, capsys, language, yes, no, encoding):
    number, day = visits.index, pd.to_datetime(visits.day)
    cells = [
        number // 2,
        (day - pd.Timedelta(days=20_000)).dt.strftime("%d.%m.%Y"),
        day.dt.strftime("%d.%m.%Y"),
        20 + number % 70,
        (37 + visits.steady).round(1),
        (5 + visits.fragile).round(2),
        "I" + (number % 31).astype(str),
        "E" + (number % 37).astype(str),
        number % 9,
        np.where(visits.y, no, yes),  # most have the outcome
        np.where(number % 7, no, yes),
    ]
    names = HEADERS[language].split("|")
    table = pd.DataFrame(dict(zip(names, cells, strict=True)))
    study = proposed(table, sep=";", decimal=",", encoding=encoding)
    [task] = study.tasks.values()
    assert (study.data.subject, study.data.time) == (names[0], (names[2],))
    assert (task.label, task.positive) == (names[9], (yes,))
    assert members(study) == {
        "demographics": (names[3],),
        "vitals": (names[4],),
        "labs": (names[5],),
        "diagnoses": (names[6], names[7]),
        "other": (names[10],),
    }
    assert main(["check", "study.yaml"]) == 0
    outcomes = (1 - visits.y[:300]).sum()
    assert f"2015 150 300 300 {outcomes} " in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_asked_for(visits, capsys, encoding):
    visits.assign(ward="Hôpital").to_csv("export.csv", index=False, encoding=encoding)
    assert main(["init", "export.csv"]) == 1
    assert "`--encoding`" in capsys.readouterr().err


def test_births_are_told_by_their_age_in_any_language(visits):
    born = (pd.to_datetime(visits.day) - pd.Timedelta(days=20_000)).dt.date
    visits.insert(0, "syntynyt", born)
    assert proposed(visits.rename(columns={"day": "tulo"})).data.time == ("tulo",)


@pytest.mark.parametrize("spelling", ["%d%b%Y", "%B %d, %Y", "%Y.%m.%d"])
def test_dates_that_the_reader_knows_are_found(visits, spelling):
    visits["day"] = pd.to_datetime(visits.day).dt.strftime(spelling)
    assert proposed(visits).data.time == ("day",)


@pytest.mark.parametrize(
    ("label", "hours"),
    [("readmit_30d", 720), ("Mortality48h", 48), ("died_1y", 366 * 24), ("sepsis3_today", None)],
)
def test_a_labels_name_says_when_it_is_known(visits, label, hours):
    [task] = proposed(visits.rename(columns={"y": label})).tasks.values()
    assert task.within == (hours and timedelta(hours=hours))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("died", ["yes", "no", "no", "unknown"]),
        ("Status", ["verstorben", "nicht verstorben", "verlegt", "unbekannt"]),
        ("discharge_disposition", ["Expired", "Home", "Rehab", "Still a patient"]),
    ],
)
def test_an_outcome_among_several_values(visits, name, values):
    visits[name] = np.resize(values, ROWS)
    [task] = proposed(visits.rename(columns={"y": "smoker"})).tasks.values()
    assert (task.label, task.positive) == (name, (values[0],))
    assert set(task.negative) == set(values[1:3])


def test_a_blood_pressure_in_one_cell_is_no_category(visits):
    study = proposed(visits.assign(bp=(100 + visits.index % 40).astype(str) + "/80"))
    assert "vitals" not in study.groups


def test_what_follows_an_admission_is_no_feature_of_its_prediction(visits):
    table = visits.rename(columns={"y": "admitted"}).assign(admit_ward=visits.index % 5)
    assert members(proposed(table))["other"] == ("steady", "fragile", "noise")


@pytest.mark.parametrize(("lowest", "missing"), [(-12, ()), (0, ("-9",))])
def test_a_code_for_missing_is_not_taken_from_real_values(visits, lowest, missing):
    table = visits[["day", "y"]].assign(base_excess=lowest + visits.index % 20)
    table["pulse"] = np.where(visits.index % 9, 60 + visits.index % 50, -9)
    assert proposed(table).data.missing == missing


def test_a_vendors_points_are_audited_and_not_its_alerts(visits):
    table = visits[["patient", "day", "sex"]].assign(
        SepsisScore=(100 * visits.risk).round(), Sepsis=visits.y, AlertFired=visits.risk > 0.3
    )
    study = proposed(table)
    assert (study.models["deployed"].column, study.groups) == ("SepsisScore", {})
    assert study.tasks["sepsis"].label == "Sepsis"


def test_a_pain_score_is_a_feature(visits):
    study = proposed(visits[["day", "y"]].assign(pain_score=visits.index % 11))
    assert members(study) == {"other": ("pain_score",)}


def test_hourly_scores_get_their_stay_and_onset(visits):
    start = pd.to_datetime(visits.day) + pd.Timedelta("1h")
    table = visits[["patient", "risk"]].assign(csn=visits.index, scored_at=start)
    table["sepsis_onset"] = (start + pd.Timedelta("5h")).where(visits.y == 1)
    study = proposed(pd.concat([table, table.assign(scored_at=start + pd.Timedelta("1h"))]))
    assert (study.data.time, study.data.stay) == (("scored_at",), "csn")
    assert study.tasks["sepsis_onset"].onset == "sepsis_onset"


@pytest.mark.parametrize("result", ["1,5", "<0,1"])
def test_a_long_table_with_units_and_kinds_of_event(visits, capsys, result):
    start = pd.to_datetime(visits.day) + pd.Timedelta("9h")
    kinds = [
        (start, "ADT", "AUFNAHME", "", ""),
        (start + pd.to_timedelta(2 + 8 * visits.y, "D"), "ADT", "ENTLASSUNG", "", ""),
        (start - pd.Timedelta("1h"), "Labor", "KREA", result, "mg/dl"),
        (start - pd.Timedelta("1h"), "Vital", "HF", "80,5", "1/min"),
    ]
    names = ("Zeitpunkt", "Typ", "Parameter", "Wert", "Einheit")
    parts = (visits[["patient"]].assign(**dict(zip(names, own, strict=True))) for own in kinds)
    study = proposed(pd.concat(parts), sep=";")
    assert members(study) == {"labor": ("Labor//*",), "vital": ("Vital//*",)}
    assert study.data.concepts["discharge"].codes == ("ADT//ENTLASSUNG",)
    code, said = main(["check", "study.yaml"]), " ".join("".join(capsys.readouterr()).split())
    if result == "1,5":
        assert f"2016 300 300 300 {visits.y[300:600].sum()} " in said
    else:
        assert (code, "'<0,1'" in said) == (1, True)


def test_one_year_is_cut_into_quarters():
    assert proposed(drifting_table(300, years=(2015,))).periods.months == 3


@pytest.mark.parametrize("name", ["table", "mimic-iv-demo-omop", "mimic-iv-demo-meds"])
def test_shifted_dates_are_marked_and_only_described(name):
    data = drifting_table(100, years=(2150, 2151)) if name == "table" else open_data(name)
    assert not proposed(data).analyses.names
    assert "CHECK: the dates lie far in the future" in Path("study.yaml").read_text()


def test_a_folder_of_unlike_tables_names_the_largest(visits, capsys):
    visits.to_csv("visits.csv")
    pd.DataFrame({"column": visits.columns}).to_csv("dictionary.csv")
    assert main(["init", "."]) == 1
    assert "Name a file in it, such as 'visits.csv'" in capsys.readouterr().err


def features(study):
    return {name for own in members(study).values() for name in own}


@pytest.mark.parametrize(
    "header",
    [
        *("MRD No.", "hospital_number", "NHSNumber", "Chart #", "UHID", "Unit No", "Pt. No."),
        *("MedicalRecordNumber", "record_id", "MRN#", "HOSPNO", "M.R. No", "Patient #"),
    ],
)
def test_any_record_number_is_the_patient(visits, header):
    table = visits[["day", "y", "steady"]].assign(**{header: 4000 + visits.index // 2})
    assert proposed(table).data.subject == header


def test_a_record_number_with_gaps_yields_to_a_complete_one(visits):
    who = pd.Series(visits.index // 2)
    ids = {"nhs_number": who.where(who % 9 > 0), "hospital_no": who, "record_id": visits.index}
    assert proposed(visits[["day", "y"]].assign(**ids)).data.subject == "hospital_no"


def test_the_number_of_a_site_is_not_the_patient(visits):
    study = proposed(visits[["day", "y"]].assign(unit_no=visits.index % 6))
    assert (study.data.subject, features(study)) == (None, {"unit_no"})


@pytest.mark.parametrize(
    ("positive", "negative"),
    [("EXPIRY", ["DISCHARGE", "DAMA"]), ("Worse", ["Recovered", "Improved"])],
)
def test_a_text_outcome_is_the_label_and_no_stray_name_is_quoted(
    visits, capsys, positive, negative
):
    outcome = np.where(visits.y, positive, np.resize(negative, ROWS)).astype(object)
    outcome[7:9] = "Zed Mock", "Died; told Zed Mock"
    [task] = proposed(visits.rename(columns={"y": "AKI"}).assign(OUTCOME=outcome)).tasks.values()
    if positive == "Worse":  # no word says what happened, so a plain outcome comes first
        assert task.label == "AKI"
        Path("study.yaml").unlink()
        [task] = proposed(visits.drop(columns="y").assign(OUTCOME=outcome)).tasks.values()
    assert (task.label, task.positive) == ("OUTCOME", (positive,))
    assert set(task.negative) == set(negative)
    assert "Mock" not in capsys.readouterr().out


def test_whole_number_labs_are_told_from_serial_numbers(visits):
    rng = np.random.default_rng(0)
    labs = {
        "PLATELETS": rng.integers(150_000, 450_000, ROWS),
        "assay_a": rng.lognormal(8, 1.5, ROWS).astype(int),
        "q": rng.integers(5, 9000, ROWS),
        "CK": np.where(visits.index % 2, "EMPTY", rng.integers(5, 9000, ROWS).astype(str)),
        "r": 100 * rng.integers(1000, 9000, ROWS),
    }
    serials = {
        "SNO": rng.permutation(ROWS),
        "s": rng.integers(10**7, 10**8, ROWS // 2).repeat(2),
        "t": rng.integers(10**4, 10**5, ROWS),
        "Episode No": rng.integers(2000, size=ROWS),
    }
    assert features(proposed(visits[["day", "y"]].assign(**labs, **serials))) == set(labs)


def test_times_of_day_are_left_out(visits):
    clock = [time(8 + row % 12, 15 * (row % 2)) for row in visits.index]
    clocks = {
        "a": clock,
        "b": [f"{each:%H:%M}" for each in clock],
        "c": [f"{each:%I:%M %p}".lstrip("0") for each in clock],
        "ARRTIME": [int(f"{each:%H%M}") for each in clock],
        "Uhrzeit": [f"{each:%H%M%S}" for each in clock],
    }
    kept = {
        "WAITTIME": visits.index * 7 % 850 // 2 * 2,
        "prothrombin_time": 10 + visits.index % 9,
        "titre": np.resize(["1:40", "1:80", "1:20"], ROWS),
    }
    visits[["day", "y"]].assign(**clocks, **kept).to_parquet("visits.parquet")
    assert features(proposed("visits.parquet")) == set(kept)


@pytest.mark.parametrize("has_patients", [False, True])
def test_nothing_personal_is_proposed_or_quoted(visits, capsys, has_patients):
    rng = np.random.default_rng(0)
    who = pd.Series(rng.integers(400, size=ROWS)).mask(visits.index < 150, 999)
    text = who.astype(str)
    personal = {
        "full_name": "Jo Mock" + text,
        "drug3": "Zed Mock" + text,
        "b": "LS" + (who % 20).astype(str) + " 4AB",
        "c": "020 7946 0" + text.str.zfill(3),
        "d": "H4400" + text.str.zfill(3),
        "e": ("Lives with Mock" + visits.index.astype(str)).where(visits.index % 90 == 0),
        "f": np.where(visits.index % 3, "Dr. Mock", "Dr. Mocker"),
        "g": 6_175_550_000 + 37 * (who % 100),
        "Consultant": np.resize(["Mock", "Mocker", "Mockett"], ROWS),
        "year_of_birth": 1940 + who % 60,
        "zip": 10_001 + who % 25,
        "home_phone": 5_550_000 + who,
        "DOB": (pd.Timestamp("1950-01-01") + pd.to_timedelta(who * 30, "D")).dt.strftime("%Y%m%d"),
    }
    kept = {
        "icd10": [f"I{code}.9" for code in rng.integers(10, 99, ROWS)],
        "NDC": rng.choice(rng.integers(10**9, 10**10, 500), ROWS),
        "drug1": [f"drug {code}" for code in rng.zipf(1.4, ROWS)],
        "drug2": [f"drug {row}" if row < 45 else "" for row in visits.index],
    }
    table = visits[["day", "y"]].assign(**kept, **personal)
    assert features(proposed(table.assign(mrn=who) if has_patients else table)) == set(kept)
    assert "Mock" not in capsys.readouterr().out + Path("study.yaml").read_text()


def test_personal_events_are_left_out_and_stays_are_paired(capsys):
    events = []
    for who in range(40):
        events += [*stay(who, "2015-03-01 10:00", "2015-03-05 10:00"), (who, None, "GENDER//F")]
        events += [(who, None, f"NAME//Mock{who}"), (who, None, f"KIN//Zed Mock{who}")]
        events += [(who, "2015-03-01 09:00", "Mary Mock"), (who, "2015-03-01 09:00", "LAB//a", 2.5)]
    study = proposed(frame(events).assign(encounter_id=lambda rows: rows.subject_id + 100))
    assert (study.data.stay, features(study)) == ("encounter_id", {"GENDER//*", "LAB//*"})
    assert "Mock" not in capsys.readouterr().out


def test_mimics_flowsheet_rows_are_vitals():
    study = proposed(open_data("mimic-iv-demo-meds"))
    assert study.data.families == {"VITAL": ("LAB//22????//*",)}
    assert {"VITAL//*", "LAB//*"} <= features(study)


@pytest.mark.parametrize("seed", range(12))
def test_check_accepts_the_periods(seed):
    rng = np.random.default_rng(seed)
    rows, span = int(rng.choice([150, 600, 2500])), int(rng.choice([50, 300, 800, 3000]))
    day = pd.Timestamp("2012-12-31") - pd.Timedelta(days=rng.choice([3, 40, 364]))
    day += pd.to_timedelta(rng.integers(span, size=rows), "D")
    label = rng.choice(["died", "died_90d"])
    table = pd.DataFrame({"mrn": rng.integers(rows // rng.choice([1, 8]), size=rows), "day": day})
    table[label] = (rng.random(rows) < rng.choice([0.03, 0.15, 0.9])).astype(int)
    feature = rng.choice(["pulse", "risk"])  # a model to train, or scores to audit
    table[feature] = (0.3 * table[label] + 0.7 * rng.random(rows)).round(3)
    study = proposed(table)
    assert main(["check", "study.yaml"]) == 0
    if table.groupby(label).mrn.nunique().min() > 150 and span > 200:
        assert study.analyses.decay


@pytest.mark.parametrize(
    ("cases", "months", "until"),
    [
        ({"2015-06": 20, "2016-06": 11}, 12, None),
        ({"2015-06": 19, "2016-06": 1, "2017-06": 11}, 12, "2016"),
        ({"2015-02": 20, "2015-11": 11, "2016-01": 3}, 3, None),
        ({"2015-01": 10, "2015-02": 10, "2015-03": 11}, 1, "2015-02"),
        ({"2015-06": 19, "2016-06": 11}, None, None),
    ],
)
def test_the_shortest_window_with_enough_outcomes_is_proposed(monkeypatch, cases, months, until):
    monkeypatch.setattr("ehrdrift.cli.proposing.columns.SAMPLED_ROWS", 100)
    rows = [(f"{m}-15", int(n < count)) for m, count in cases.items() for n in range(count + 80)]
    table = pd.DataFrame(rows, columns=["day", "y"])
    study = proposed(table.assign(mrn=table.index, pulse=60 + table.index % 50))
    found = study.periods.months if study.analyses.names else None
    assert (found, study.train_until) == (months, until)


@pytest.mark.parametrize("label", ["died_1y", "died"])
def test_the_end_of_follow_up_is_asked_about(visits, label):
    [task] = proposed(visits.rename(columns={"y": label})).tasks.values()
    assert task.followed_until is None
    assert ("followed_until" in Path("study.yaml").read_text()) == (label == "died_1y")


WRITERS = {
    "zip": lambda rows, path: rows.to_csv(path, index=False),
    "csv.bz2": lambda rows, path: rows.to_csv(path, index=False),
    "dta": lambda rows, path: rows.to_stata(path, write_index=False),
    "feather": pd.DataFrame.to_feather,
    "ndjson": lambda rows, path: rows.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_kind_of_file_and_a_folder_of_them_gives_the_same_study(visits, ending):
    expected = proposed(visits)
    visits["day"] = pd.to_datetime(visits.day)
    Path("parts").mkdir()
    WRITERS[ending](visits, f"visits.{ending}")
    for year, rows in visits.groupby(visits.day.dt.year):
        WRITERS[ending](rows.reset_index(drop=True), f"parts/visits.{year}.{ending}")
    for data, path in ((f"visits.{ending}",) * 2, ("parts", f"parts/*.{ending}")):
        Path("study.yaml").unlink()
        study = proposed(data)
        assert study.data == expected.data.model_copy(update={"path": path})
        assert study.model_copy(update={"data": expected.data}) == expected
        assert "cannot be counted" not in Path("study.yaml").read_text()


def test_the_sheet_is_carried_into_the_study(visits):
    with pd.ExcelWriter("book.xlsx") as book:
        visits[:5].to_excel(book, sheet_name="Example", index=False)
        visits.to_excel(book, sheet_name="2015", index=False)
    assert main(["init", "book.xlsx", "--sheet", "2015"]) == 0
    study = read_study(["study.yaml"])
    assert (study.data.sheet, bool(study.analyses.decay)) == ("2015", True)


def test_a_kind_of_file_that_is_not_read_gets_one_line(capsys):
    Path("visits.rds").write_bytes(bytes(range(256)))
    assert main(["init", "visits.rds"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "is not a kind of file that can be read" in line


def test_mixed_day_and_month_order_is_marked_and_then_named(visits, capsys):
    visits["day"] = np.resize(["25/01/2015", "01/26/2016", "02/03/2017"], ROWS)
    assert proposed(visits).data.time == ("day",)
    assert "CHECK: the outcomes cannot be counted yet" in capsys.readouterr().out
    assert main(["check", "study.yaml"]) == 1
    assert "'25/01/2015' has its day first and '01/26/2016' its month" in capsys.readouterr().err


def test_a_first_record_is_not_quoted_as_the_header(visits, capsys):
    visits.assign(name="Zed Mock").to_csv("export.csv", index=False, header=False)
    assert main(["init", "export.csv"]) == 1
    said = "".join(capsys.readouterr())
    assert "names its columns" in said
    assert "Mock" not in said
