"""Retraining on planted truths."""

import numpy as np

from ehrdrift import storage
from ehrdrift.analyses.predictions import Predictions
from studies import drifting_table, run_study, table_study

YEARS = (2015, 2016, 2017, 2018)


def retrain(folder, table, within=None, **changes):
    task = {"label": "y"} | ({"within": within} if within else {})
    changes |= {"analyses": ["retraining"], "models": {"logistic": {}}, "tasks": {"outcome": task}}
    return run_study(folder, **table_study(folder, table, **changes))


def curves(run):
    steps = run.table("retraining/steps").query("metric == 'auroc'")
    return steps.pivot(index="period", columns="policy", values="estimate")


def recommended(run):
    return set(run.table("retraining/policies").query("recommended").policy)


def updated_scores(run, period):
    [path] = (path for path in run.output.rglob("*.pickle") if "cumulative" in str(path))
    predictions = storage.load(Predictions, path)
    return predictions.scores[..., run.cohort().period.to_numpy()[predictions.rows] == period]


def test_refitting_recovers_from_a_break(tmp_path):
    run = retrain(tmp_path, drifting_table(4000, (*YEARS, 2019, 2020), broken_from=2016))
    gains = curves(run).cumulative - curves(run).never
    assert gains["2016"] == 0
    assert gains["2020"] > 0.04
    row = run.table("retraining/policies").query("metric == 'auroc'").iloc[-1]
    assert (row.policy, row.updates) == ("cumulative", 4)
    assert abs(row.estimate - gains.mean()) < 1e-8
    assert recommended(run) == {"cumulative"}


def test_without_drift_never_updating_is_recommended(tmp_path):
    assert recommended(retrain(tmp_path, drifting_table(4000, broken_from=2030))) == {"never"}


def test_a_step_uses_the_labels_known_by_then_and_no_others(tmp_path):
    table = drifting_table(500, YEARS)

    def scores_after_flipping_from(day):
        flipped = table.assign(y=np.where(table.day >= day, 1 - table.y, table.y))
        return updated_scores(retrain(tmp_path, flipped, within="100d"), "2017")

    untouched = scores_after_flipping_from("2030")
    assert untouched.size
    # 100 days after 23 September is 1 January.
    assert np.array_equal(scores_after_flipping_from("2016-09-24"), untouched)
    assert not np.array_equal(scores_after_flipping_from("2016-09-15"), untouched)


def test_the_previous_model_is_kept_until_there_are_new_labels(tmp_path):
    run = retrain(tmp_path, drifting_table(500, YEARS), within="400d")
    assert list(curves(run).cumulative == curves(run).never) == [True, True, False]
    assert run.table("retraining/policies").updates.max() == 1


def test_an_update_that_was_never_tested_has_no_gain_and_decides_nothing(tmp_path):
    table = drifting_table(500)
    table.loc[table.day >= "2017", "y"] = 0
    run = retrain(tmp_path, table)
    assert run.table("retraining/policies").query("policy == 'cumulative'").estimate.isna().all()
    assert not recommended(run)
