"""Tiny hand-written OMOP exports, one for each trap, and two public ones."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.storing import store_events
from ehrdrift.sql import connect
from ehrdrift.study.data import OmopData
from hospitals import stored_events
from studies import open_data

PERSON = "person_id,gender_concept_id,year_of_birth\n1,8507,1950"
VISIT = (
    "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,"
    "visit_end_date,visit_end_datetime,discharged_to_concept_id,visit_type_concept_id"
)
CONCEPT = "concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,concept_code"


@dataclass
class Stored:
    data: OmopData
    folder: Path

    def table(self, name):
        if name == "events":
            return stored_events(self.data, self.folder)
        return pd.read_parquet(self.folder / f"{name}.parquet")

    def events(self, family, *columns):
        events = self.table("events")
        found = events[events.code.str.match(family)][["code", *columns]]
        return sorted(tuple(map(brief, row)) for row in found.itertuples(index=False))

    def stays(self, kind="hospital"):
        stays = self.table("stays").query("kind == @kind").sort_values("start")
        return [(brief(stay.start), brief(stay.finish)) for stay in stays.itertuples()]

    def rows(self, source):
        rows = self.table("rows").query("source == @source")
        return dict(zip(rows.left_out.fillna("kept"), rows.rows, strict=True))

    def concept(self, name):
        with connect() as db:
            return EventRecords(db, self.data, self.folder).concepts.codes(name)


def brief(value):
    """All times are in January 2020."""
    if pd.isna(value):
        return None
    return value.strftime("%d %H:%M") if isinstance(value, pd.Timestamp) else value


def stamps(moment):
    """The date and datetime cells of `05` or `05 14:00`."""
    day, _, clock = (moment or "").partition(" ")
    return f"2020-01-{day}," + (f"2020-01-{moment}:00" if clock else "") if day else ","


def visits(*rows):
    """Each is (start, end), and optionally its concept, destination and type."""
    lines = [VISIT]
    for number, (start, end, *rest) in enumerate(rows, 1):
        concept, went_to, kind = (*rest, *(9201, 0, 32817)[len(rest) :])
        lines.append(f"{number},1,{concept},{stamps(start)},{stamps(end)},{went_to},{kind}")
    return "\n".join(lines)


def store(path, folder, **settings):
    data = OmopData(format="omop", path=str(path), **settings)
    destination = Path(mkdtemp(dir=folder))
    store_events(data, data.files(), destination)
    return Stored(data, destination)


@pytest.fixture
def export(tmp_path):
    def write_and_store(settings=None, **tables):
        folder = Path(mkdtemp(dir=tmp_path))
        usual = {"person": PERSON, "visit_occurrence": visits(("01 08:00", "05 12:00"))}
        for name, text in (usual | tables).items():
            lines = (line.strip(" ") for line in text.splitlines())
            (folder / f"{name.upper()}.csv").write_text("".join(f"{x}\n" for x in lines if x))
        return store(folder, tmp_path, **settings or {})

    return write_and_store


@pytest.mark.parametrize(
    ("given", "stays"),
    [
        pytest.param(
            [("01 08:00", "09 12:00"), ("02 08:00", "03 08:00"), ("05 08:00", "06 08:00")],
            [("01 08:00", "09 12:00")],
            id="nested",
        ),
        pytest.param(
            [("03 08:00", "06 08:00"), ("01 08:00", "03 08:00"), ("05 08:00", "07 08:00")],
            [("01 08:00", "07 08:00")],
            id="touching and overlapping",
        ),
        pytest.param(
            [("01 08:00", "02 08:00"), ("01 08:00", "03 08:00"), ("03 09:00", "04 08:00")],
            [("01 08:00", "03 08:00"), ("03 09:00", "04 08:00")],
            id="same start, then back an hour later",
        ),
        pytest.param(
            [("01", "03"), ("03", "04"), ("05", "05")],
            [("01 00:00", "04 23:59"), ("05 00:00", "05 23:59")],
            id="dates alone",
        ),
        pytest.param(
            [("01 08:00", None), ("10 08:00", "12 08:00"), ("20 08:00", "31", 9201, 0, 32220)],
            [("01 08:00", None), ("10 08:00", "12 08:00"), ("20 08:00", None)],
            id="open",
        ),
        pytest.param(
            [("01 05:00", "01 08:00", 9203), ("01 08:00", "03 08:00"), ("09", "19", 9202)],
            [("01 08:00", "03 08:00")],
            id="emergency and outpatient visits",
        ),
        pytest.param(
            [("01 08:00", "01 09:00", 8870), ("02", "05", 8870), ("10", "15", 8870)],
            [("01 08:00", "01 09:00"), ("02 00:00", "05 23:59"), ("10 00:00", "15 23:59")],
            id="stays filed under their way in",
        ),
    ],
)
def test_stays(export, given, stays):
    stored = export(visit_occurrence=visits(*given))
    assert stored.stays() == stays
    assert stored.rows("visit_occurrence") == {"kept": len(given)}


def test_an_end_far_in_the_future_swallows_no_later_stay(export):
    given = visits(("01 08:00", "31"), ("10 08:00", "12 08:00")).replace("2020-01-31", "2099-12-31")
    stays = export(visit_occurrence=given).stays()
    assert stays == [("01 08:00", None), ("10 08:00", "12 08:00")]


def test_the_study_can_name_its_inpatient_visits(export):
    given = visits(("01", "02"), ("09", "19", 9202))
    stored = export({"inpatient_visits": 9202}, visit_occurrence=given)
    assert stored.stays() == [("09 00:00", "19 23:59")]
    with pytest.raises(StudyError, match="no visit has the concept '262'"):
        export({"inpatient_visits": [9201, 262]}, visit_occurrence=given)


@pytest.mark.parametrize("spelling", ["discharged_to", "DISCHARGE_TO"])
def test_death_at_discharge_in_both_versions(export, spelling):
    given = visits(("01", "02", 9201, 8863), ("02", "04", 9201, 4216643))
    stored = export(visit_occurrence=given.replace("discharged_to", spelling))
    assert stored.events("HOSPITAL_DIS", "time") == [("HOSPITAL_DISCHARGE//DIED", "04 00:00")]


def test_moves_between_icus_are_one_stay(export):
    stored = export(
        visit_detail=f"""
            person_id,visit_detail_concept_id,care_site_id,visit_detail_start_date,\
visit_detail_start_datetime,visit_detail_end_date,visit_detail_end_datetime
            1,32037,,{stamps("01 09:00")},{stamps("02 09:00")}
            1,4305366,,{stamps("02 09:00")},{stamps("03 09:00")}
            1,9201,6,{stamps("03 09:00")},{stamps("04 09:00")}
            1,9201,7,{stamps("04 09:00")},{stamps("05 09:00")}""",
        care_site="care_site_id,care_site_name,place_of_service_concept_id\n6,Maternity,\n7,,32037",
    )
    assert stored.stays("icu") == [("01 09:00", "03 09:00"), ("04 09:00", "05 09:00")]
    assert stored.stays() == [("01 08:00", "05 12:00")]
    assert stored.events("SERVICE", "time") == [("SERVICE//OBSTETRICS", "03 09:00")]


def test_people(export):
    huge = 2**63 - 2
    stored = export(
        person=f"""
            person_id,gender_concept_id,year_of_birth,month_of_birth,gender_source_value
            {huge},8532,1950,,
            {huge + 1},0,1960,7,male""",
        death=f"person_id,death_date\n{huge},2020-01-09",
    )
    events = stored.table("events").set_index("code")
    assert events.subject_id[["GENDER//F", "GENDER//M"]].tolist() == [huge, huge + 1]
    assert events.time["MEDS_BIRTH"].astype(str).tolist() == ["1950-01-01", "1960-07-01"]
    assert stored.events("MEDS_DEATH", "known_at") == [("MEDS_DEATH", "09 23:59")]


@pytest.mark.parametrize(("midnight", "known"), [("date_only", "03 23:59"), ("exact", "03 00:00")])
def test_an_unknown_time_of_day_is_known_at_its_end(export, midnight, known):
    stored = export(
        {"midnight": midnight},
        specimen="""
            person_id,specimen_concept_id,specimen_date,specimen_datetime
            1,1,2020-01-01,2020-01-01T09:30:00+00:00
            1,2,2020-01-02,
            1,3,2020-01-03,2020-01-03 00:00:00
            1,4,2020-01-04,1970-01-01 09:30:00""",
    )
    times = [time for _, time in stored.events("SPECIMEN", "known_at")]
    assert times == ["01 09:30", "02 23:59", known, "04 23:59"]


def test_billing_codes_wait_for_the_discharge(export):
    stored = export(
        condition_occurrence="""
            person_id,condition_concept_id,condition_start_date,visit_occurrence_id
            1,1,2020-01-02,
            1,2,2019-12-31,1
            1,3,2020-01-20,""",
        procedure_occurrence="""
            person_id,procedure_concept_id,procedure_date,procedure_type_concept_id
            1,11,2020-01-02,32821
            1,12,2020-01-02,32817
            1,13,2020-01-02,32817
            1,14,2020-01-02,0""",
        concept=f"{CONCEPT}\n13,Mastectomy,Procedure,CPT4,CPT4,19303",
    )
    assert stored.events("DIAGNOSIS|PROCEDURE", "known_at") == [
        ("DIAGNOSIS//1", "05 12:00"),
        ("DIAGNOSIS//2", "05 12:00"),
        ("DIAGNOSIS//3", "20 23:59"),
        ("PROCEDURE//11//BILLED", "05 12:00"),
        ("PROCEDURE//12", "02 23:59"),
        ("PROCEDURE//13//BILLED", "05 12:00"),
        ("PROCEDURE//14//BILLED", "05 12:00"),
    ]


@pytest.mark.parametrize(
    ("table", "stem", "start"),
    [
        ("procedure_occurrence", "procedure", "procedure"),
        ("measurement", "measurement", "measurement"),
        ("observation", "observation", "observation"),
        ("drug_exposure", "drug", "drug_exposure_start"),
        ("device_exposure", "device", "device_exposure_start"),
    ],
)
def test_a_billing_code_waits_in_whichever_table_it_lands(export, table, stem, start):
    when = f"{stamps('01 09:00')},32817"
    rows = f"""
        person_id,{stem}_concept_id,{stem}_source_concept_id,{stem}_source_value,\
visit_occurrence_id,{start}_date,{start}_datetime,{stem}_type_concept_id
        1,1,91,,1,{when}
        1,2,91,,,{when}
        1,3,92,,,{when}
        1,4,0,Z51.5,,{when}
        1,5,93,B12,1,{when}"""
    concept = f"{CONCEPT}\n91,a,,ICD10CM,,\n92,b,,HCPCS,,\n93,c,,LOINC,,"
    found = export(**{table: rows}, concept=concept).events(r"\w+//\d(//|$)", "known_at")
    known = {(code.split("//")[1], time) for code, time in found}
    assert known == {*((concept, "05 12:00") for concept in "1234"), ("5", "01 09:00")}


MEASURED = """
    person_id,measurement_concept_id,measurement_source_value,measurement_date,value_as_number
    1,3016502,,2020-01-02,97
    1,43055141,,2020-01-02,3
    1,1,,2020-01-02,18
    1,2,,2020-01-02,140
    1,0,SpO2,2020-01-02,97
    1,0,Sodium,2020-01-02,140
    1,3016723,,2020-01-02,1"""
MEASURED_CONCEPTS = f"""{CONCEPT}
    1,Braden,Measurement,LOINC,Clinical Observation,
    2,Sodium,Measurement,CPT4,CPT4,
    3016723,Creatinine,Measurement,LOINC,Lab Test,"""


def test_flowsheet_rows_are_vitals(export):
    stored = export(measurement=MEASURED, concept=MEASURED_CONCEPTS)
    found = {
        family: {code.split("//")[1] for (code,) in stored.events(f"{family}//")}
        for family in ("VITAL", "LAB", "LAB_ORDER")
    }
    assert found["VITAL"] == {"3016502", "43055141", "1", "SOURCE=SpO2"}
    assert found["LAB"] == found["LAB_ORDER"] == {"2", "3016723", "SOURCE=Sodium"}
    assert stored.events("LAB//2/", "known_at") == [("LAB//2//UNK", "02 23:59")]


def test_a_code_that_changes_family_keeps_its_meaning_and_name(export):
    conditions = "person_id,condition_concept_id,condition_start_date\n1,7,2020-01-02"
    tables = {"measurement": MEASURED, "concept": MEASURED_CONCEPTS}
    moves = {"BEDSIDE": ["LAB//3016723//*", "DIAGNOSIS//7"], "LAB": "VITAL//1//*"}
    stored = export({"families": moves}, condition_occurrence=conditions, **tables)
    assert stored.events("BEDSIDE|DIAGNOSIS|LAB//[13]", "known_at") == [
        ("BEDSIDE//3016723//UNK", "02 23:59"),
        ("BEDSIDE//7", "05 12:00"),
        ("LAB//1//UNK", "02 23:59"),
    ]
    assert stored.concept("creatinine") == ["BEDSIDE//3016723//UNK"]
    assert stored.table("codes").set_index("code").name["BEDSIDE//3016723//UNK"] == "Creatinine"
    with pytest.raises(StudyError, match=r"data\.families\.VITAL: the pattern 'LAB//9\*'"):
        export({"families": {"VITAL": "LAB//9*"}}, **tables)


def test_a_row_without_a_datetime_is_never_a_charted_midnight(export):
    hours = pd.date_range("2020-01-01", periods=24 * 20, freq="h")
    lines = [f"1,1,{hour:%F},{hour}" for hour in hours] + ["1,1,2020-01-25,"]
    header = "person_id,specimen_concept_id,specimen_date,specimen_datetime"
    found = export(specimen="\n".join([header, *lines])).events("SPECIMEN", "time", "known_at")
    assert [known for _, time, known in found if time != known] == ["25 23:59"]


def test_every_row_is_kept_or_counted(export):
    stored = export(
        visit_occurrence=visits(("05", "01")),
        condition_occurrence="""
            person_id,condition_concept_id,condition_start_date,condition_source_value
            1,0,2020-01-02,00845
            1,0,2020-01-02,
            1,5,,
            ,5,2020-01-02,""",
        measurement="",
        death="person_id,death_date",
    )
    assert stored.events("DIAGNOSIS|HOSPITAL") == [("DIAGNOSIS//SOURCE=00845",)]
    assert stored.rows("visit_occurrence") == {"ends before it starts": 1}
    assert stored.rows("condition_occurrence") == dict.fromkeys(
        ["kept", "no concept or source value", "no date", "no person_id"], 1
    )


def test_measurements_keep_units_apart_and_limits_as_values(export):
    stored = export(
        measurement="""
            person_id,measurement_concept_id,measurement_date,operator_concept_id,\
value_as_number,unit_concept_id,unit_source_value
            1,3016723,2020-01-02,4171756,0.25,8840,MG/DL
            1,3016723,2020-01-02,,88,0,umol/L
            1,3027018,2020-01-02,,70,,
            1,77,2020-01-02,,,,""",
        # As Athena writes it.
        concept=CONCEPT.replace(",", "\t")
        + "\n3016723\tCreatinine\tMeasurement\tLOINC\tLab Test\t2160-0"
        + '\n77\t"Wound" swab, culture\tMeasurement\tLOINC\tLab Test\t1-1',
    )
    assert stored.events("LAB//3|VITAL", "numeric_value", "unit") == [
        ("LAB//3016723//mg/dL", 0.25, "mg/dL"),
        ("LAB//3016723//umol/L", 88, "umol/L"),
        ("VITAL//3027018//UNK", 70, None),
    ]
    assert stored.events("LAB_ORDER") == [*[("LAB_ORDER//3016723",)] * 2, ("LAB_ORDER//77",)]
    assert stored.concept("creatinine") == ["LAB//3016723//mg/dL", "LAB//3016723//umol/L"]
    assert stored.concept("culture") == ["CULTURE//77"]
    assert (
        stored.table("codes").set_index("code").name["LAB//3016723//mg/dL"] == "Creatinine (mg/dL)"
    )
    assert stored.rows("measurement") == {"kept": 4}


def test_drugs_are_rolled_up_to_their_ingredients(export):
    stored = export(
        drug_exposure="""
            person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date,\
route_concept_id,quantity,dose_unit_source_value
            1,10,2020-01-01,,4171047,2,g
            1,10,2020-01-02,,4263689,2,g
            1,20,2020-01-03,2020-01-04,,0.5,mcg/kg/min
            1,30,2020-01-04,,,,""",
        concept=f"{CONCEPT}\n1,piperacillin,Drug,,Ingredient,\n2,tazobactam,Drug,,Ingredient,",
        concept_ancestor="""
            ancestor_concept_id,descendant_concept_id
            1,10
            2,10
            3,10
            21602796,10
            1321341,20""",
    )
    assert stored.events("MEDICATION|ANTIBIOTIC", "time", "numeric_value", "end_time") == [
        ("ANTIBIOTIC//10", "01 00:00", None, None),
        ("MEDICATION//1", "01 00:00", None, None),
        ("MEDICATION//1", "02 00:00", None, None),
        ("MEDICATION//1321341", "03 00:00", 0.5, "04 00:00"),
        ("MEDICATION//2", "01 00:00", None, None),
        ("MEDICATION//2", "02 00:00", None, None),
        ("MEDICATION//30", "04 00:00", None, None),
    ]
    assert stored.rows("drug_exposure") == {"kept": 4}


def test_an_unreadable_date_stops_the_job(export):
    with pytest.raises(StudyError, match=r"'09/01/2020' .* 'death_date' of .*DEATH.csv'"):
        export(death="person_id,death_date\n1,09/01/2020")


@pytest.mark.parametrize(
    ("name", "stays"),
    [("synthea-omop", {"hospital": 13}), ("mimic-iv-demo-omop", {"hospital": 268, "icu": 140})],
)
def test_public_exports_add_up(tmp_path, name, stays):
    folder = open_data(name)
    if archive := next(folder.glob("*.zip"), None):
        shutil.unpack_archive(archive, folder := tmp_path / "export")
    stored = store(folder, tmp_path)
    lines = {
        table: len(pd.read_csv(file, usecols=[0]))
        for table, [file] in stored.data.tables().items()
        if "concept" not in table and table != "care_site"
    }
    counted = stored.table("rows").groupby("source").rows.sum().to_dict()
    assert counted == {table: rows for table, rows in lines.items() if rows}
    assert stored.table("stays").dropna().kind.value_counts().to_dict() == stays
