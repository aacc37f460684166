"""The clinical outcomes, as any study defines them, on the simulated hospital."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from ehrdrift.errors import StudyError
from studies import Run, run_study

pytestmark = pytest.mark.xdist_group("simulated outcomes")

HOSPITAL = {"format": "simulated", "start": 2015, "end": 2016, "stays_per_year": 3000}
IN_ICU = {"stay": "icu", "at": "4h"}
DAILY = {"at": "1d", "every": "1d", "until": "4d", "within": "24h"}
TASKS = {
    "icu_ventilation": {"outcome": "ventilation", **IN_ICU, "within": "24h"},
    "icu_sepsis3": {"outcome": "sepsis3", **IN_ICU, "within": "7d"},
    "sepsis3": {"outcome": "sepsis3"},
    "sepsis1": {"outcome": "sepsis1"},
    "aki": {"outcome": "aki"},
    "daily_sepsis3": {"outcome": "sepsis3", **DAILY},
    "daily_aki": {"outcome": "aki", **DAILY},
}
SIGNS = {"codes": ["VITAL//*", "LAB//*"], "window": "48h", "values": ["first", "mean", "last"]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outcomes")
    return run_study(folder, data=HOSPITAL, tasks=TASKS, groups={"signs": SIGNS}, analyses={})


@pytest.mark.parametrize(
    ("task", "lowest", "highest"),
    [
        ("icu_ventilation", 0.07, 0.13),
        ("icu_sepsis3", 0.09, 0.15),
        ("sepsis3", 0.05, 0.08),
        ("sepsis1", 0.06, 0.10),
        ("aki", 0.06, 0.12),
    ],
)
def test_outcomes_are_about_as_common_as_in_the_papers(run, task, lowest, highest):
    assert lowest < run.cohort(task).label.mean() < highest


def test_sepsis_mostly_begins_after_the_first_day(run):
    septic = run.cohort("sepsis3").query("label == 1")
    assert (septic.onset - septic.stay_start > pd.Timedelta(days=1)).mean() > 0.6


def test_the_two_kinds_of_sepsis_overlap_only_partly(run):
    first, third = (
        set(run.cohort(task).query("label == 1").set_index(["subject_id", "stay_start"]).index)
        for task in ("sepsis1", "sepsis3")
    )
    assert len(first - third) > len(third - first) > 0.1 * len(third)
    assert len(first & third) > 0.5 * len(third)


@pytest.mark.parametrize("task", ["icu_ventilation", "icu_sepsis3", "daily_sepsis3", "daily_aki"])
def test_outcomes_are_learnable_but_not_trivial(run, task, monkeypatch):
    monkeypatch.setattr(Run, "task", task)
    cohort = run.cohort().dropna(subset="label")
    signs = run.features("signs").loc[cohort.index]
    scaled = ((signs - signs.mean()) / signs.std()).fillna(0).to_numpy()
    risk = cross_val_predict(
        LogisticRegression(C=0.02),
        scaled,
        cohort.label,
        groups=cohort.subject_id,
        cv=GroupKFold(3),
        method="decision_function",
    )
    assert 0.68 < roc_auc_score(cohort.label, risk) < 0.9


def kidney_injuries(folder, **unit_change):
    drift = [{"name": "unit_change", "at": "2016-01-01", **unit_change}] if unit_change else []
    data = HOSPITAL | {"stays_per_year": 200, "drift": drift}
    tasks, groups = {"aki": TASKS["aki"]}, {"sex": {"codes": ["GENDER//*"]}}
    return run_study(folder, data=data, tasks=tasks, groups=groups, analyses={}).cohort()


def test_a_real_change_of_unit_leaves_kidney_injuries_as_they_were(tmp_path):
    usual = kidney_injuries(tmp_path)
    assert usual.query("stay_start >= '2016-01-01'").label.any()
    pd.testing.assert_frame_equal(kidney_injuries(tmp_path, factor=88.4), usual)


def test_an_invented_unit_is_refused_rather_than_misread(tmp_path):
    with pytest.raises(StudyError, match="unknown unit 'mg/dL/3'"):
        kidney_injuries(tmp_path, factor=3)
