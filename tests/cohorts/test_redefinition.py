"""A label whose definition changes on some day."""

import numpy as np
import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import run_csv, run_data
from studies import drifting_table, run_study, table_study

HOSPITAL = {"format": "simulated", "start": 2018, "end": 2019, "stays_per_year": 500}
DAILY = {"every": "1d", "within": "2d", "gap": "1d", "until": "8d"}
KEY = ["subject_id", "prediction_time"]


def test_each_sample_has_the_label_of_its_day_and_the_new_one_beside_it(tmp_path):
    def cohort(**task):
        return run_data(tmp_path, HOSPITAL, DAILY | task, groups={})

    old, new = (cohort(outcome=name).cohort() for name in ("sepsis1", "sepsis3"))
    changing = cohort(outcome="sepsis3", formerly={"outcome": "sepsis1", "before": 2019})
    mixed = changing.cohort()
    relabelled = mixed.assign(label=changing.arrays().relabelled(1).label)

    def known(*parts):
        return pd.concat(parts).set_index(KEY).label.dropna().astype(int).to_dict()

    assert known(old) != known(new)
    assert known(mixed) == known(old[old.period == "2018"], new[new.period == "2019"])
    assert known(relabelled) == known(new)
    assert changing.arrays().relabelled(0).redefinition  # not before the new definition exists


def test_relabelling_adapts_at_once_where_mixed_labels_lag(tmp_path):
    table = drifting_table(2000, range(2012, 2018), broken_from=9999)
    noise = np.random.default_rng(1).logistic(size=len(table))
    table = table.assign(old=table.y, y=(2 * table.noise + noise > 1.5).astype(int))
    study = table_study(
        tmp_path,
        table,
        tasks={"t": {"label": "y", "formerly": {"label": "old", "before": 2015}}},
        models={"logistic": {}},
        analyses={"retraining": {"policies": ["cumulative", "relabelled"]}},
    )
    run = run_study(tmp_path, **study)
    steps = run.table("retraining/steps").query("metric == 'auroc'")
    auroc = steps.pivot(index="period", columns="policy", values="estimate")
    assert auroc.relabelled["2014"] == auroc.cumulative["2014"] > 0.75
    assert auroc.cumulative["2015"] == pytest.approx(0.5, abs=0.05)
    assert auroc.cumulative["2015"] < auroc.cumulative["2017"] < 0.8 < auroc.relabelled["2015"]
    assert set(run.table("retraining/policies").query("recommended").policy) == {"relabelled"}


ROWS = "day,y,old,x\n2015,1,0,1\n2016,0,1,2\n"


@pytest.mark.parametrize(
    ("before", "groups", "message"),
    [
        ("2015-06", {}, "dated too coarsely"),
        (2030, {}, "never changes"),
        (2016, {"g": {"columns": ["x", "old"]}}, "'old' is already used by tasks.t.label"),
    ],
)
def test_a_change_that_cannot_be_applied_is_named(tmp_path, before, groups, message):
    task = {"label": "y", "formerly": {"label": "old", "before": before}}
    with pytest.raises(StudyError, match=message):
        run_csv(tmp_path, ROWS, task, groups=groups)


@pytest.mark.parametrize(
    ("former", "message"),
    [
        ({}, "repeats today's definition"),
        ({"outcome": "sepsys1"}, "formerly: 'sepsys1' is not an outcome"),
        ({"stage": 2}, "formerly: `stage` belongs to aki"),
    ],
)
def test_a_bad_former_definition_is_named(tmp_path, former, message):
    with pytest.raises(StudyError, match=message):
        run_data(tmp_path, HOSPITAL, {"outcome": "sepsis3", "formerly": former | {"before": 2019}})
