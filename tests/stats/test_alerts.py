"""Thresholds and the metrics of alerts, against scikit-learn on every replicate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ehrdrift.stats import alerts, roc
from ehrdrift.stats.calibration import calibration_slope, prevalence
from ehrdrift.stats.weights import bootstrap_weights

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 3)), max_size=25)


def with_both_labels(rows):
    labels, scores, weights = map(np.array, zip(*rows, (True, 1, 1), (False, 2, 1), strict=True))
    return labels, scores.astype(float), weights


@given(ROWS, st.sampled_from([0.1, 0.5, 0.55, 0.8, 1]))
def test_thresholds_are_the_points_of_scikit_learns_curve(rows, wanted):
    labels, scores, weights = with_both_labels(rows)
    false, caught, at = metrics.roc_curve(
        labels, scores, sample_weight=weights, drop_intermediate=False
    )
    column = weights.astype(np.uint8)[:, None]
    [found] = roc.threshold_at_sensitivity(labels, scores, column, wanted)
    assert found == at[np.argmax(caught >= wanted - 1e-12)]
    [found] = roc.ks_threshold(labels, scores, column)
    alerted = scores >= found
    gap = [np.average(alerted[side], weights=weights[side]) for side in (labels, ~labels)]
    assert gap[0] - gap[1] == pytest.approx((caught - false).max())


@given(ROWS, st.integers(0, 2))
def test_rates_equal_scikit_learns(rows, threshold):
    labels, scores, weights = with_both_labels(rows)
    alerted, column = scores >= threshold, weights.astype(np.uint8)[:, None]
    ppv = metrics.precision_score(labels, alerted, sample_weight=weights)
    rate = np.average(labels, weights=weights)
    for function, expected in {
        alerts.sensitivity: metrics.recall_score(labels, alerted, sample_weight=weights),
        alerts.specificity: metrics.recall_score(~labels, ~alerted, sample_weight=weights),
        alerts.ppv: ppv,
        alerts.lift: ppv / rate,
        alerts.alerts_per_hundred: 100 * np.average(alerted, weights=weights),
    }.items():
        assert function(labels, alerted[:, None], column) == pytest.approx([expected])
    assert prevalence(labels, scores, column) == pytest.approx([rate])


def test_lead_time_is_the_weighted_median_of_the_caught_cases():
    labels = np.array([True, True, True, True, False])
    hours = np.array([[9], [2], [np.nan], [4], [50]])
    weights = np.array([[1, 1, 1, 1, 1], [3, 1, 1, 1, 1], [0, 0, 2, 0, 1]], dtype=np.uint8).T
    assert alerts.lead_time(labels, hours, weights) == pytest.approx([4, 9, np.nan], nan_ok=True)


@pytest.mark.parametrize("true_slope", [-0.5, 0.3, 1, 2.5])
def test_the_calibration_slope_equals_logistic_regression(true_slope):
    rng = np.random.default_rng(0)
    risks = expit(rng.normal(-2, 1.5, 3000))
    labels = rng.random(3000) < expit(true_slope * logit(risks))
    weights = bootstrap_weights(rng.integers(2**64, size=3000, dtype=np.uint64), range(4))
    expected = [
        LogisticRegression(C=np.inf, tol=1e-9).fit(logit(risks)[:, None], labels, own).coef_[0, 0]
        for own in weights.T
    ]
    assert calibration_slope(labels, risks, weights) == pytest.approx(expected, abs=2e-3)


def test_the_curve_encloses_the_auroc_also_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(5000) < 0.2
    scores = (rng.normal(size=5000) + labels).round()
    area = np.trapezoid(roc.roc_curve(labels, scores), roc.FALSE_ALERT_RATES)
    assert area == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-3)
