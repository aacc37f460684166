"""Decay on planted truths."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from studies import drifting_table, run_study, table_study

GIVEN = {"vendor": {"type": "scores", "column": "risk"}}
PLAIN = {
    "auroc": roc_auc_score,
    "auprc": average_precision_score,
    "brier": brier_score_loss,
    "oe": lambda labels, risks: labels.sum() / risks.sum(),
}


def decay(folder, table, **changes):
    changes = {"analyses": ["decay"], "models": {"logistic": {}}} | changes
    run = run_study(folder, **table_study(folder, table, **changes))
    return run.table("decay/metrics"), run.table("decay/verdicts")


def words(verdicts, metric="auroc", subgroup="all"):
    rows = verdicts[(verdicts.metric == metric) & (verdicts.subgroup == subgroup)]
    return dict(zip(rows.period, rows.verdict, strict=True))


def keep_outcomes(table, where, count):
    table.loc[table.index[where & (table.y == 1)][count:], "y"] = 0


@pytest.mark.parametrize(
    ("changes", "periods"),
    [
        ({}, ["2016", "2017"]),
        ({"refits": 1}, ["2016", "2017"]),
        ({"reference": "first_period"}, ["2017"]),
        ({"reference": "first_period", "refits": 1}, ["2017"]),
        ({"train_until": 2016}, ["2017"]),
    ],
)
def test_decay_is_found_in_the_broken_period_alone(tmp_path, changes, periods):
    found = words(decay(tmp_path, drifting_table(4000), **changes)[1])
    assert list(found) == periods
    assert [period for period in found if found[period] == "decayed"] == ["2017"]


def test_plenty_of_data_without_drift_is_stable(tmp_path):
    table = drifting_table(25_000, broken_from=2030)
    assert set(decay(tmp_path, table, models=GIVEN)[1].verdict) == {"stable"}


def test_a_fall_in_the_outcome_rate_decays_calibration_alone(tmp_path):
    table = drifting_table(3000, broken_from=2030)
    table.loc[(table.day >= "2017") & (table.patient % 2 == 0), "y"] = 0
    verdicts = decay(tmp_path, table, models=GIVEN)[1].set_index(["metric", "period"])
    assert verdicts.estimate["oe", "2017"] == pytest.approx(np.log(2), abs=0.15)
    assert list(verdicts.verdict["oe"] == "decayed") == [False, True]


@pytest.mark.parametrize("kind", ["risks", "points", "gaps", "beside a model"])
def test_given_scores_equal_scikit_learn_by_period_and_subgroup(tmp_path, kind):
    table = drifting_table(600)
    if kind == "points":
        table["risk"] = (20 * table.risk).round() - 3
    if kind == "gaps":
        table.loc[::7, "risk"], table.loc[::11, "risk"] = np.nan, 0
    models = GIVEN | ({"logistic": {}} if kind == "beside a model" else {})
    metrics, _ = decay(tmp_path, table, models=models, subgroups=["sex"], metrics=list(PLAIN))
    metrics, table = metrics[metrics.model == "vendor"], table.dropna()
    period = table.day.str[:4].replace("2015", "reference")
    assert len(metrics) == 3 * 3 * len(PLAIN)
    for row in metrics.itertuples():
        own = table[
            (period == row.period) & ((row.subgroup == "all") | (table.sex == row.subgroup[-1]))
        ]
        assert (row.n, row.positives) == (len(own), own.y.sum())
        if kind != "points" or row.metric in ("auroc", "auprc"):
            assert row.estimate == pytest.approx(PLAIN[row.metric](own.y, own.risk), abs=1e-9)
            assert row.lower < row.estimate < row.upper


@pytest.mark.parametrize("outcomes", [10, 11])
def test_a_period_needs_eleven_outcomes(tmp_path, outcomes):
    table = drifting_table(600)
    keep_outcomes(table, table.day.str.startswith("2016"), outcomes)
    metrics, verdicts = decay(tmp_path, table)
    metrics = metrics[metrics.metric != "expected_auroc"]
    assert (metrics.estimate.isna() == ((metrics.period == "2016") & (outcomes < 11))).all()
    assert words(verdicts, "oe")["2016"] == ("unclear" if outcomes < 11 else "decayed")


def test_too_few_outcomes_in_a_subgroups_reference_leave_the_others_judged(tmp_path):
    table = drifting_table(3000)
    keep_outcomes(table, (table.day < "2016") & (table.sex == "F"), 10)
    _, verdicts = decay(tmp_path, table, models=GIVEN, subgroups=["sex"])
    women = verdicts.subgroup == "sex=F"
    assert (verdicts.estimate.isna() == women).all()
    assert set(verdicts.verdict[women]) == {"unclear"}


def test_copies_of_a_row_in_one_cluster_add_no_precision(tmp_path):
    table = drifting_table(300).assign(ward=lambda rows: rows.patient)
    table = pd.concat([table] * 9, ignore_index=True).assign(patient=lambda rows: rows.index)
    plain, clustered = (
        decay(tmp_path, table, models=GIVEN, bootstraps=400, data=data)[0].query(
            "metric == 'brier'"
        )
        for data in ({}, {"cluster": ["ward"]})
    )
    assert list(clustered.estimate) == list(plain.estimate)
    widening = (clustered.upper - clustered.lower) / (plain.upper - plain.lower)
    assert list(widening) == pytest.approx([3] * 3, rel=0.2)


def test_chunks_of_replicates_change_nothing(tmp_path, monkeypatch):
    whole, _ = decay(tmp_path, drifting_table(300))
    monkeypatch.setattr("ehrdrift.stats.weights.MOST_WEIGHTS", 1)
    pd.testing.assert_frame_equal(decay(tmp_path, drifting_table(300))[0], whole)


def test_a_value_spelt_missing_stays_in_its_subgroup(tmp_path):
    table = drifting_table(300).assign(sex=["F", "missing", None] * 300)
    metrics, _ = decay(tmp_path, table, models=GIVEN, subgroups=["sex"])
    assert set(metrics.n[metrics.subgroup == "sex=missing"]) == {200}
