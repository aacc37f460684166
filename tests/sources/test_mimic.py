from io import StringIO
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from ehrdrift.sources.storing import store_events
from ehrdrift.study.data import MimicData
from hospitals import labels, run_data, stored_events
from studies import open_data

TABLES = {
    "hosp/patients": """subject_id,gender,anchor_age,anchor_year,anchor_year_group,dod
        1,F,60,2150,2011 - 2013,2150-03-09
        2,M,40,2170,2014 - 2016,2171-01-05""",
    "hosp/admissions": """subject_id,hadm_id,admittime,dischtime,deathtime,discharge_location,race,\
hospital_expire_flag
        1,10,2150-03-01 00:00:00,2150-03-09 08:00:00,2150-03-09 08:00:00,,ASIAN,1
        1,11,2150-03-09 10:00:00,2150-03-09 00:00:00,2150-03-09 10:00:00,DIED,ASIAN,1
        2,20,2170-06-01 09:00:00,2170-06-03 00:00:00,,HOME,,0""",
    "hosp/labevents": """subject_id,specimen_id,itemid,charttime,storetime,value,valuenum,valueuom
        1,5,50821,2150-03-02 06:00:00,2150-03-02 06:20:00,___,80,mm Hg
        1,5,52033,2150-03-02 06:00:00,2150-03-02 06:20:00,ART.,,
        1,6,50821,2150-03-02 09:00:00,,40,40,mm Hg
        1,7,50821,,,40,40,mm Hg""",
    "hosp/d_labitems": """itemid,label,fluid
        50821,pO2,Blood""",
    "hosp/diagnoses_icd": """subject_id,hadm_id,icd_code,icd_version
        2,20,0090,9
        2,99,A41,10""",
    "hosp/procedures_icd": """subject_id,hadm_id,chartdate,icd_code,icd_version
        2,20,2170-05-31,0066,9""",
    "hosp/microbiologyevents": """subject_id,micro_specimen_id,chartdate,charttime,spec_type_desc
        1,3,2150-03-03 00:00:00,,URINE
        1,3,2150-03-03 00:00:00,,URINE""",
    "hosp/prescriptions": """subject_id,starttime,drug,drug_type,route
        1,2150-03-03 10:00:00,CefePIME,MAIN,IV
        1,2150-03-03 10:00:00,Ciprofloxacin,MAIN,BOTH EYES
        1,2150-03-03 10:00:00,Vancomycin,BASE,IV
        1,2150-03-03 10:00:00,Heparin,MAIN,SC""",
    "icu/chartevents": """subject_id,itemid,charttime,storetime,value,valuenum,valueuom
        1,220045,2150-03-02 00:00:00,2150-03-01 23:50:00,88,88,bpm
        1,226732,2150-03-02 01:00:00,,None,,
        1,226732,2150-03-02 02:00:00,,Bipap mask ,,
        1,223900,2150-03-02 03:00:00,,No Response-ETT,1,
        1,223900,2150-03-02 04:00:00,,Confused,4,""",
    "icu/inputevents": """subject_id,itemid,starttime,endtime,storetime,amount,rate,rateuom
        1,221906,2150-03-02 05:00:00,2150-03-02 09:00:00,2150-03-02 05:30:00,9,0.5,mcg/kg/min""",
}
TIMES = ("time", "date", "dod")


def download(folder, suffix=".csv", tables=TABLES):
    root = Path(mkdtemp(dir=folder))
    for name, text in tables.items():
        path = root / f"{name}{suffix}"
        path.parent.mkdir(exist_ok=True)
        lines = StringIO("\n".join(line.lstrip() for line in text.splitlines()))
        types = {"icd_code": str, "value": str}
        table = pd.read_csv(lines, dtype=types, keep_default_na=False, na_values=[""])
        if suffix == ".parquet":
            times = {c: pd.to_datetime(table[c]) for c in table if c.endswith(TIMES)}
            table.assign(**times).to_parquet(path)
        else:
            table.to_csv(path, index=False)
    return root


def stored(folder, root):
    data, store = MimicData(format="mimic", path=str(root)), Path(mkdtemp(dir=folder))
    store_events(data, data.files(), store)
    tables = {name: pd.read_parquet(store / f"{name}.parquet") for name in ("rows", "codes")}
    return tables | {"events": stored_events(data, store)}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mimic")
    return stored(folder, download(folder))


def test_events_and_when_they_are_known(store):
    found = [
        (
            row.code,
            None if pd.isna(row.known_at) else f"{row.known_at:%Y-%m-%d %H:%M}",
            None if pd.isna(row.numeric_value) else row.numeric_value,
        )
        for row in store["events"].itertuples()
    ]
    assert found == [
        ("GENDER//F", None, None),
        ("MEDS_BIRTH", "2090-01-01 00:00", None),
        ("HOSPITAL_ADMISSION//UNKNOWN", "2150-03-01 00:00", None),
        ("RACE//ASIAN", "2150-03-01 00:00", None),
        ("VITAL//220045", "2150-03-02 00:00", 88),
        ("CHART//226732//None", "2150-03-02 01:00", None),
        ("CHART//226732//Bipap mask", "2150-03-02 02:00", None),
        ("CHART//223900//No Response-ETT", "2150-03-02 03:00", None),
        ("CHART//223900", "2150-03-02 04:00", 4),
        ("INFUSION//221906", "2150-03-02 05:30", 0.5),
        ("LAB//50821//arterial", "2150-03-02 06:20", 80),
        ("LAB//52033", "2150-03-02 06:20", None),
        ("LAB_ORDER//50821", "2150-03-02 06:20", None),
        ("LAB_ORDER//52033", "2150-03-02 06:20", None),
        ("LAB//50821", "2150-03-02 09:00", 40),
        ("LAB_ORDER//50821", "2150-03-02 09:00", None),
        ("CULTURE//URINE", "2150-03-03 23:59", None),
        ("ANTIBIOTIC//cefepime", "2150-03-03 10:00", None),
        ("MEDICATION//cefepime", "2150-03-03 10:00", None),
        ("MEDICATION//ciprofloxacin", "2150-03-03 10:00", None),
        ("MEDICATION//heparin", "2150-03-03 10:00", None),
        ("MEDICATION//vancomycin", "2150-03-03 10:00", None),
        ("HOSPITAL_DISCHARGE//DIED", "2150-03-09 08:00", None),
        ("MEDS_DEATH", "2150-03-09 08:00", None),
        ("GENDER//M", None, None),
        ("MEDS_BIRTH", "2130-01-01 00:00", None),
        ("PROCEDURE//ICD//9//0066", "2170-06-03 00:00", None),
        ("HOSPITAL_ADMISSION//UNKNOWN", "2170-06-01 09:00", None),
        ("DIAGNOSIS//ICD//9//0090", "2170-06-03 00:00", None),
        ("HOSPITAL_DISCHARGE//HOME", "2170-06-03 00:00", None),
        ("MEDS_DEATH", "2171-01-05 23:59", None),
    ]


def test_every_row_is_kept_or_counted(store):
    rows = store["rows"]
    assert rows.groupby("source").rows.sum().to_dict() == {
        Path(name).name: text.count("\n") for name, text in TABLES.items() if "/d_" not in name
    }
    assert {(row.source, row.left_out, row.rows) for row in rows.dropna().itertuples()} == {
        ("admissions", "the stay ends before it starts", 1),
        ("labevents", "no time", 1),
        ("diagnoses_icd", "no discharged admission", 1),
        ("microbiologyevents", "a further result of the same specimen", 1),
    }


def test_names(store):
    assert store["codes"].set_index("code").name.dropna().to_dict() == {
        "LAB//50821": "pO2",
        "LAB//50821//arterial": "pO2 (arterial)",
        "LAB_ORDER//50821": "pO2 ordered",
    }


@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet"])
def test_editions_give_the_same_events(tmp_path, store, suffix):
    events = stored(tmp_path, download(tmp_path, suffix))["events"]
    pd.testing.assert_frame_equal(events, store["events"])


def test_two_tables_are_enough_for_death_but_not_for_kidney_injury(tmp_path):
    root = download(tmp_path, tables=dict(list(TABLES.items())[:2]))
    data = {"format": "mimic", "path": str(root)}
    assert labels(run_data(tmp_path, data, {"outcome": "death"})) == {1: [1], 2: [0]}
    with pytest.raises(StudyError, match="needs the concept 'creatinine'"):
        run_data(tmp_path, data, {"outcome": "aki"})


def test_an_unreadable_cell_is_named(tmp_path):
    broken = TABLES | {"hosp/labevents": TABLES["hosp/labevents"].replace(",80,", ",high,")}
    with pytest.raises(StudyError, match=r"'valuenum' of .*labevents.* holds 'high'"):
        stored(tmp_path, download(tmp_path, tables=broken))


def test_the_demo_fills_every_default_group(tmp_path):
    data = {"format": "mimic", "path": str(open_data("mimic-iv-demo"))}
    run = run_data(tmp_path, data, {"outcome": "sepsis3", "stay": "icu", "at": "4h"})
    assert set(run.cohort().label) == {0, 1}
    assert len(run.plan.study.groups) == 7
    for group in run.plan.study.groups:
        assert run.block(group).matrix.nnz, group
