"""The MIMIC-IV demo gives the same labels in its native, MEDS and OMOP editions."""

import pandas as pd
import pytest

from hospitals import AFTER_FEATURES
from studies import open_data, run_study

TASKS = ("death", "long_stay")
EDITIONS = {"mimic": "mimic-iv-demo", "meds": "mimic-iv-demo-meds", "omop": "mimic-iv-demo-omop"}
WEEK = pd.Timedelta(days=7)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """For each edition, both labels by patient and time of admission."""
    found = {}
    for edition, name in EDITIONS.items():
        run = run_study(
            tmp_path_factory.mktemp(edition),
            (*AFTER_FEATURES, "features"),
            data={"format": edition, "path": str(open_data(name))},
            tasks={task: {"outcome": task} for task in TASKS},
            groups={"age": {"codes": "MEDS_BIRTH"}},
            analyses={},
        )
        keys = ["subject_id", "prediction_time"]
        columns = {task: run.cohort(task).set_index(keys).label for task in TASKS}
        found[edition] = pd.DataFrame(columns).sort_index()
    return found


def test_meds_has_the_same_stays_and_labels(labels):
    assert labels["mimic"].sum().tolist() == [15, 92]
    pd.testing.assert_frame_equal(labels["meds"], labels["mimic"])


def test_omop_differs_only_where_its_stays_start_in_the_emergency_room(labels):
    admissions = pd.read_csv(
        open_data("mimic-iv-demo") / "hosp/admissions.csv.gz",
        parse_dates=["admittime", "dischtime"],
    )
    visits = pd.read_csv(
        open_data("mimic-iv-demo-omop") / "visit_occurrence.csv.gz",
        parse_dates=["visit_start_datetime", "visit_end_datetime"],
    )
    visits["hadm_id"] = pd.to_numeric(visits.visit_source_value.str[-8:], errors="coerce")
    stays = (
        admissions.merge(visits, on="hadm_id")
        .join(labels["mimic"], on=["subject_id", "admittime"])
        .join(labels["omop"].add_suffix("_omop"), on=["person_id", "visit_start_datetime"])
    )
    outpatient = stays.admission_type == "AMBULATORY OBSERVATION"
    assert stays.death_omop[outpatient].isna().tolist() == [True] * 5
    # These pairs of admissions overlap or touch once their time in the emergency room counts.
    merged = (stays.subject_id == 10002930) & stays.admittime.dt.year.isin([2193, 2197])
    merged &= stays.admittime.dt.strftime("%m-%d").isin(["08-05", "04-07", "04-08"])
    same = stays[~outpatient & ~merged]

    assert len(same) == 266
    assert same.death.tolist() == same.death_omop.tolist()
    tipped = (same.dischtime - same.admittime < WEEK) & (
        same.dischtime - same.visit_start_datetime >= WEEK
    )
    assert tipped.sum() == 4
    assert (same.long_stay != same.long_stay_omop).tolist() == tipped.tolist()
