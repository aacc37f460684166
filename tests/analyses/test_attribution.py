"""Attribution on planted truths."""

import numpy as np
import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from studies import drifting_table, run_study, table_study

METRICS = ["auroc", "auprc", "brier", "ace", "oe"]
CATEGORIES = {"steady": "physiology", "fragile": "process", "noise": "physiology"}


def attribute(folder, table, models=("logistic",), **options):
    study = table_study(
        folder,
        table,
        groups={name: {"columns": [name], "category": kind} for name, kind in CATEGORIES.items()},
        models={name: {} for name in models},
        analyses={"decay": {}, "attribution": options},
    )
    return run_study(folder, **study)


def values(run, quantity, metric="auroc", level="group"):
    rows = run.table("attribution/shapley")
    chosen = (rows.quantity == quantity) & (rows.metric == metric) & (rows.level == level)
    return rows[chosen].set_index("name")


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    return attribute(tmp_path_factory.mktemp("broken"), drifting_table(4000), metrics=METRICS)


@pytest.mark.parametrize("metric", ["auroc", "auprc", "brier"])
def test_the_fragile_group_is_blamed_and_noise_gets_no_credit(broken, metric):
    assert list(values(broken, "decay", metric).query("blamed").index) == ["fragile"]
    assert list(values(broken, "initial", metric).query("carries").index) == ["steady", "fragile"]


def test_values_sum_to_the_full_models_gain_and_decay(broken):
    verdict = broken.table("decay/verdicts").query("metric == 'auroc'").iloc[-1]
    assert values(broken, "initial").estimate.sum() == pytest.approx(verdict.reference_value - 0.5)
    assert values(broken, "decay").estimate.sum() == pytest.approx(verdict.estimate)


def test_the_brier_scores_decay_leaves_out_that_of_a_constant(broken):
    labels = broken.cohort().groupby("period").label.mean()
    constant = labels * (1 - labels) + (labels - labels["2015"]) ** 2
    full = broken.table("decay/metrics").query("metric == 'brier'").set_index("period").estimate
    expected = full["2017"] - full["reference"] - (constant["2017"] - constant["2015"])
    assert values(broken, "decay", "brier").estimate.sum() == pytest.approx(expected, abs=1e-4)


def test_every_metric_has_values_with_intervals(broken):
    shapley = broken.table("attribution/shapley")
    assert list(shapley.metric.unique()) == METRICS
    assert ((shapley.lower < shapley.estimate) & (shapley.estimate < shapley.upper)).all()


def test_categories_are_means_and_are_contrasted(broken):
    groups, categories = (values(broken, "decay", level=level) for level in ("group", "category"))
    means = groups.groupby("category").estimate.mean()
    assert dict(categories.estimate) == pytest.approx(dict(means))
    contrasts = broken.table("attribution/contrasts")
    [row] = contrasts.query("metric == 'auroc' and quantity == 'decay'").itertuples()
    assert row.estimate == pytest.approx(means[row.first] - means[row.second])
    assert row.p_value < 0.001


def test_batching_changes_nothing_and_the_full_subset_is_the_baseline(tmp_path):
    apart, together = (
        attribute(tmp_path, drifting_table(400), ["lightgbm"], subsets_per_job=size)
        for size in (1, 16)
    )
    for name in ("attribution/subsets", "attribution/shapley"):
        pd.testing.assert_frame_equal(apart.table(name), together.table(name), check_exact=True)
    full = apart.table("attribution/subsets").query("groups == 'steady+fragile+noise'")
    baseline = apart.table("decay/metrics").query("metric == 'auroc' and period != '2016'")
    assert list(full.estimate) == list(baseline.estimate)


def test_an_empty_value_shifts_initial_values_and_no_judgement(tmp_path, broken):
    run = attribute(tmp_path, drifting_table(4000), empty_value=0)
    shifted, plain = values(run, "initial"), values(broken, "initial")
    assert list(shifted.estimate - plain.estimate) == pytest.approx([0.5 / 3] * 3)
    assert list(shifted.carries) == [True, True, False]
    pd.testing.assert_frame_equal(values(run, "decay"), values(broken, "decay"))


def test_an_empty_value_of_zero_is_refused_for_a_ratio(tmp_path):
    with pytest.raises(StudyError, match="empty_value"):
        attribute(tmp_path, drifting_table(100), empty_value=0, metrics=["oe"])


def test_a_named_period_is_used_or_refused(tmp_path):
    decay = values(attribute(tmp_path, drifting_table(), period=2016), "decay")
    assert set(decay.period) == {"2016"}
    assert not decay.blamed.any()
    with pytest.raises(StudyError, match="no period '2015'"):
        attribute(tmp_path, drifting_table(300), period=2015)


def test_a_last_period_with_too_few_outcomes_is_passed_over(tmp_path):
    table = drifting_table(400)
    table.loc[table.day >= "2017", "y"] = 0
    assert set(values(attribute(tmp_path, table), "decay").period) == {"2016"}


@pytest.mark.parametrize("empty_value", [None, 0])
def test_label_noise_blames_nobody(tmp_path, empty_value):
    table = drifting_table(8000, years=(2015, 2016), broken_from=2030)
    muddled = (table.day >= "2016") & (table.patient % 2 == 0)
    table.loc[muddled, "y"] = np.random.default_rng(0).permutation(table.y[muddled])
    decay = values(attribute(tmp_path, table, empty_value=empty_value), "decay")
    assert (decay.lower[["steady", "fragile"]] > 0).all()
    assert not decay.blamed.any()
