"""The simulated hospital gives the same study as MEDS, as MIMIC-IV and as OMOP."""

import pandas as pd
import pytest

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.builtin import simulated
from ehrdrift.study.groups import DEFAULT_GROUPS
from ehrdrift.study.simulation import Hospital
from hospitals import AFTER_FEATURES
from shaped_copies import OMOP_CONCEPTS, WRITERS, shift_days
from studies import run_study

TASKS = {
    "death": {"outcome": "death"},
    "long_stay": {"outcome": "long_stay"},
    "readmission": {"outcome": "readmission", "at": "discharge", "within": "30d"},
    "aki": {"outcome": "aki"},
    "ventilation": {"outcome": "ventilation", "stay": "icu"},
    "sepsis1": {"outcome": "sepsis1"},
    "sepsis3": {"outcome": "sepsis3", "stay": "icu"},
}
SETTINGS = {
    "meds": {"concepts": simulated.CONCEPTS},
    "mimic": {"anchor_year_only": False},
    "omop": {"concepts": OMOP_CONCEPTS},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    simulate(Hospital(start=2010, end=2016, stays_per_year=300), folder / "meds")
    for shape, write in WRITERS.items():
        write(folder / "meds", folder / shape)
    return folder


@pytest.fixture(scope="module")
def cohorts(folder):
    return {
        shape: run_study(
            folder,
            (*AFTER_FEATURES, "features"),
            data={"format": shape, "path": str(folder / shape)} | settings,
            tasks=TASKS,
            groups={"age": {"codes": "MEDS_BIRTH"}},
            analyses={},
        )
        for shape, settings in SETTINGS.items()
    }


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("shape", WRITERS)
def test_labels_are_those_of_the_original(cohorts, shape, task):
    original, copy = (cohorts[name].cohort(task).dropna(subset="label") for name in ("meds", shape))
    if shape == "mimic":
        copy["prediction_time"] -= pd.to_timedelta(shift_days(copy.subject_id), "D")
    both = original.merge(copy, on=["subject_id", "prediction_time"])
    assert len(both) >= 0.97 * len(original)
    assert 10 < both.label_x.sum() < len(both)
    assert (both.label_x != both.label_y).sum() == 0


@pytest.mark.parametrize(
    ("shape", "periods"),
    [("mimic", {"2011-2013", "2014-2016"}), ("omop", {"2011", "2016"})],
)
def test_a_format_and_a_path_are_enough_for_a_whole_study(folder, shape, periods):
    run = run_study(
        folder,
        skip=(),
        data={"format": shape, "path": str(folder / shape)},
        tasks={"long_stay": {"outcome": "long_stay"}},
        analyses={"decay": {}},
        refits=2,
        bootstraps=50,
    )
    metrics = run.table("decay/metrics").query("metric == 'auroc' and subgroup == 'all'")
    later = metrics[metrics.period != "reference"]
    assert periods <= set(later.period.astype(str))
    assert later.estimate.mean() > 0.62
    assert all(run.block(group).matrix.nnz for group in DEFAULT_GROUPS)
    assert "long_stay" in (run.output / "report.html").read_text()
