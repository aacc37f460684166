"""Auditing deployed scores, and what a decay is put down to."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from ehrdrift.errors import StudyError
from ehrdrift.stats.mapping import Mapping
from ehrdrift.stats.ranking import expected_auroc
from ehrdrift.stats.weights import bootstrap_weights
from studies import drifting_table, run_study, table_study

YEARS = range(2015, 2019)


def audit(folder, table, vendor=None, skip=("figures",), **changes):
    models = {"vendor": {"type": "scores", "column": "risk"} | (vendor or {})}
    study = table_study(folder, table, **{"models": models, "groups": {}} | changes)
    return run_study(folder, skip, **study)


def answer(run, question):
    [found] = (own for own in run.summary()["tasks"]["outcome"] if question in own["question"])
    return found


def level(run, metric):
    rows = run.table("decay/metrics").query("metric == @metric and subgroup == 'all'")
    return rows.set_index("period").estimate


@pytest.fixture(scope="module")
def steady():
    return drifting_table(6000, YEARS, broken_from=9999)


@pytest.fixture(scope="module")
def broken(steady):
    """From 2017 the score reads noise in place of one input, for women only."""
    wrong = (steady.day >= "2017") & (steady.sex == "F")
    return steady.assign(risk=steady.risk.mask(wrong, expit(steady.steady + steady.noise - 1.5)))


def test_expected_auroc_counts_each_row_as_both_labels():
    rng = np.random.default_rng(0)
    risks = rng.beta(1, 4, 300).round(1)
    weights = bootstrap_weights(rng.integers(2**64, size=300, dtype=np.uint64), range(4))
    expected = [
        roc_auc_score(
            np.repeat([1, 0], 300),
            np.tile(risks, 2),
            sample_weight=np.r_[w * risks, w * (1 - risks)],
        )
        for w in weights.T
    ]
    assert expected_auroc(np.zeros(300, bool), risks, weights) == pytest.approx(expected)


def test_a_narrower_case_mix_and_a_broken_model_are_told_apart(tmp_path, steady, broken):
    def parts(table):
        rows = audit(tmp_path, table).table("decay/case_mix").query("period == '2018'")
        return rows.set_index("part")

    narrowed = steady[(steady.day < "2017") | (logit(steady.risk) + 1.5).between(-1, 1)]
    alike = parts(narrowed.assign(risk=expit(logit(narrowed.risk) / 2)))  # always too timid
    assert alike.lower["case mix"] > 0.1
    assert alike.lower["model"] < 0 < alike.upper["model"]
    wrong = parts(broken)
    assert wrong.lower["model"] > 0.03 > 3 * abs(wrong.estimate["case mix"])


def test_unlabelled_periods_get_an_estimate_that_says_so(tmp_path, steady):
    late = steady.day >= "2018"
    table = steady.assign(y=steady.y.mask(late).astype("Int8"), fragile=steady.fragile.mask(late))
    study = table_study(tmp_path, table, models={"logistic": {}}, analyses=["decay"])
    run = run_study(tmp_path, ("figures",), **study)
    truth = steady[late]
    assert level(run, "expected_auroc")["2018"] == pytest.approx(
        roc_auc_score(truth.y, truth.steady), abs=0.04
    )
    assert np.isnan(level(run, "auroc")["2018"])
    assert "cannot see a changed relation" in answer(run, "Case mix")["text"]


@pytest.mark.parametrize("spelling", [lambda p: (2 * logit(p)).round(), lambda p: 100 * p])
def test_a_mapping_keeps_ranks_and_finds_the_risks(steady, spelling):
    scores, labels = spelling(steady.risk.clip(1e-4).to_numpy()), steady.y.to_numpy() == 1
    mapping = Mapping.fit(labels, scores)
    wider = np.unique([*scores, scores.min() - 5, scores.max() + 5])
    assert (np.diff(mapping(wider)) > 0).all()
    assert np.abs(expit(mapping(scores)) - steady.risk).mean() < 0.02
    assert Mapping.fit(labels, -scores) is None


def test_points_are_calibrated_by_the_training_window_alone(tmp_path, steady):
    points = (2 * logit(steady.risk.clip(1e-4))).round() + 10
    table = steady.assign(risk=points - 2 * (steady.day >= "2017"))
    run = audit(tmp_path, table, {"threshold": 7}, metrics=["auroc", "oe", "sensitivity"])
    last = table[table.day >= "2018"]
    assert level(run, "auroc")["2018"] == pytest.approx(roc_auc_score(last.y, last.risk))
    assert list(level(run, "oe")[:2]) == pytest.approx([1, 1], abs=0.06)
    assert answer(run, "calibration")["tone"] == "decayed"
    assert "mapped them to risks" in answer(run, "calibration")["text"]
    assert answer(run, "retraining")["facts"]["recommended"] == "recalibrate"
    at_threshold = (last[last.y == 1].risk >= 7).mean()
    steps = run.table("retraining/steps").query("metric == 'sensitivity' and period == '2018'")
    assert [level(run, "sensitivity")["2018"], *steps.estimate] == pytest.approx([at_threshold] * 3)


@pytest.fixture(scope="module")
def audited(tmp_path_factory, broken):
    models = {
        "vendor": {"type": "scores", "column": "risk", "threshold": 0.2},
        "simple": {"type": "scores", "column": "simple"},
    }
    table = broken.assign(simple=broken.steady.mask(broken.patient % 4 == 0))
    return audit(tmp_path_factory.mktemp("audit"), table, None, (), models=models, subgroups="sex")


def test_two_models_are_compared_on_the_rows_that_both_scored(audited, broken):
    both = broken[(broken.day.str[:4] == "2016") & (broken.patient % 4 > 0)]
    row = audited.table("decay/pairs").set_index("period").loc["2016"]
    assert (row["first"], row.n) == ("vendor", len(both))
    assert row.estimate == pytest.approx(
        roc_auc_score(both.y, both.risk) - roc_auc_score(both.y, both.steady)
    )
    assert answer(audited, "ranks better")["facts"]["best"] == "vendor"
    assert "reference and about 4,500 samples" in answer(audited, "not scored")["text"]


def test_the_subgroup_that_bears_the_decay_is_named(audited):
    vendor, simple = (a for a in audited.summary()["tasks"]["outcome"] if "bears" in a["question"])
    assert vendor["facts"] == {"decayed": ["sex=F"], "worse_than_overall": ["sex=F"]}
    assert simple["facts"]["decayed"] == []


def test_errors_and_curves_equal_their_definitions(audited, broken):
    first, last = (broken[broken.day.str[:4] == year] for year in ("2015", "2018"))
    missed, false = (
        [((rows.risk >= 0.2) != label)[rows.y == label].mean() for rows in (first, last)]
        for label in (1, 0)
    )

    def table(name):
        return audited.table(f"decay/{name}").query("model == 'vendor' and period == '2018'")

    expected = [last.y.mean() * np.diff(missed), (1 - last.y.mean()) * np.diff(false)]
    assert list(table("errors").estimate) == pytest.approx(1000 * np.ravel(expected))
    for row in table("net_benefit").itertuples():
        alerted = last[last.risk >= row.threshold].y
        benefit = alerted.sum() - (1 - alerted).sum() * row.threshold / (1 - row.threshold)
        assert row.net_benefit == pytest.approx(benefit / len(last))
    bins = table("calibration")
    observed, predicted = calibration_curve(last.y, last.risk, n_bins=8, strategy="quantile")
    assert list(bins.observed[:-2]) == pytest.approx(
        np.interp(bins.predicted[:-2], predicted, observed), abs=0.06
    )
    assert np.average(bins.observed, weights=bins.patients) == pytest.approx(last.y.mean())


def test_an_unclear_verdict_says_what_it_would_take(tmp_path, steady):
    small = steady[(steady.day < "2017") & (steady.patient % 12 == 0)]
    run = audit(tmp_path, small, bootstraps=2000)
    row = run.table("decay/verdicts").set_index("metric").loc["auroc"]
    variance = 0
    for _, year in small.groupby(small.day.str[:4]):
        wins = year[year.y == 1].risk.to_numpy()[:, None] > year[year.y == 0].risk.to_numpy()
        variance += sum(means.var() / len(means) for means in (wins.mean(0), wins.mean(1)))
    detectable = (norm.ppf(0.975) + norm.ppf(0.8)) * np.sqrt(variance)
    assert (row.verdict, row.detectable) == ("unclear", pytest.approx(detectable, rel=0.07))
    assert row.outcomes_needed == pytest.approx(
        small.y.sum() / 2 * (detectable / 0.02) ** 2, rel=0.15
    )
    assert "could have shown a decay of" in answer(run, "discrimination")["text"]


@pytest.mark.parametrize(
    ("live_from", "now"), [(None, "yes"), (2010, "yes"), (2016, "unclear"), (2018, "yes")]
)
def test_successful_treatment_alone_asks_for_no_update(tmp_path, steady, live_from, now):
    treated = (
        (steady.day >= "2016")
        & (steady.risk > steady.risk.quantile(0.6))
        & (steady.patient % 2 == 0)
    )
    run = audit(tmp_path, steady.assign(y=steady.y.mask(treated, 0)), {"live_from": live_from})
    assert answer(run, "updated now")["facts"]["update_now"] == now
    assert answer(run, "retraining")["facts"]["recommended"] == (
        "recalibrate" if now == "yes" else None
    )
    assert ("look like decay" in answer(run, "calibration")["text"]) == ((live_from or 0) > 2015)


def test_hourly_scores_get_verdicts_by_stay(tmp_path):
    stays = drifting_table(1500, YEARS[:2], broken_from=2016)
    start = pd.to_datetime(stays.day) + pd.Timedelta(hours=1)
    stays = stays.assign(
        risk=expit(stays.steady + stays.fragile - 3),
        onset=(start + pd.Timedelta(hours=4)).where(stays.y == 1),
    )
    hourly = pd.concat(stays.assign(day=start + pd.Timedelta(hours=hour)) for hour in range(6))
    tasks = {"outcome": {"onset": "onset", "within": "2h"}}
    run = audit(tmp_path, hourly, tasks=tasks, data={"stay": "patient"})
    row = run.table("decay/verdicts").set_index("metric").loc["timely_auroc"]
    later = stays[stays.day.between("2016", "2016-12-30")]
    assert row.value == pytest.approx(roc_auc_score(later.y, later.risk), abs=0.003)
    assert answer(run, "by stay")["tone"] == "decayed"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.risk.mask(rows.patient == 7, -1), "1 of its values are outside 0 to 1"),
        (lambda rows: rows.risk.mask(rows.day >= "2017", 100 * rows.risk), "change of scale"),
        (lambda rows: 1 - rows.risk, "lower in those with the outcome"),
    ],
)
def test_scores_that_would_mislead_are_refused(tmp_path, change, message):
    with pytest.raises(StudyError, match=message):
        audit(tmp_path, drifting_table(500).assign(risk=change))


def test_a_flag_alerts_where_it_is_raised(tmp_path, broken):
    table = broken.assign(risk=(broken.risk > 0.5).astype(int))
    found = level(
        audit(tmp_path, table, metrics=["sensitivity"], analyses=["decay"]), "sensitivity"
    )
    assert found["2018"] == pytest.approx(table.query("day >= '2018' and y == 1").risk.mean())


def test_clusters_do_not_shrink_the_outcomes_that_are_needed(tmp_path, steady):
    table = steady[::10].assign(site=lambda rows: rows.patient // 10 % 40)
    alone, clustered = (
        audit(tmp_path, table, data=data, analyses=["decay"])
        .table("decay/verdicts")
        .outcomes_needed
        for data in ({}, {"cluster": "site"})
    )
    assert clustered.median() == pytest.approx(alone.median(), rel=0.6)
