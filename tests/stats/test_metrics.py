"""Every metric against an independent implementation, on every replicate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from ehrdrift.analyses.measuring import metric_named
from ehrdrift.stats.weights import bootstrap_weights

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def plain_ace(labels, risks, sample_weight):
    kept = (risks > 1e-15) & (risks < 1 - 1e-15) & (sample_weight > 0)
    labels, risks, weights = labels[kept], risks[kept], sample_weight[kept]
    if len(set(labels)) < 2:
        return np.nan
    if np.ptp(risks) == 0:
        return abs(np.average(labels, weights=weights) - risks[0])
    x = np.log(risks)[:, None]
    x = (x - np.median(x)) / x.std()
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-11, max_iter=300)
    fitted = model.fit(x, labels, sample_weight=weights).predict_proba(x)[:, 1]
    return np.average(np.abs(fitted - risks), weights=weights)


def plain_oe(labels, risks, sample_weight):
    return (sample_weight @ labels) / (sample_weight @ risks)


PLAIN = {
    "auroc": (roc_auc_score, 1e-12),
    "auprc": (average_precision_score, 1e-12),
    "brier": (brier_score_loss, 1e-12),
    "oe": (plain_oe, 1e-12),
    "ace": (plain_ace, 1e-4),
}
# From a standard normal signal: the predicted risk, and the true one.
SHAPES = {
    "calibrated": lambda z: (expit(z - 2), expit(z - 2)),
    "overconfident": lambda z: (expit(4 * z - 1), expit(z - 1)),
    "reversed": lambda z: (expit(-z), expit(2 * z)),
    "tied": lambda z: (expit(z.round()), expit(z)),
    "constant": lambda z: (np.full(len(z), 0.2), expit(z - 1)),
    "nearly constant": lambda z: (0.2 + 1e-7 * z, expit(z - 1)),
    "nearly separated": lambda z: (expit(z), expit(25 * z)),
    "separated": lambda z: (expit(z), z > 0.3),
    "tiny": lambda z: (1e-9 * np.exp(z), expit(z - 2)),
    "heavy-tailed": lambda z: (expit(-3 + z**3), expit(z - 1)),
    "near one": lambda z: (expit(9 + 2 * z), expit(z + 2)),
    "confident": lambda z: (expit(8 * z), expit(8 * z)),
    "zero and one": lambda z: (np.clip(0.4 + z / 3, 0, 1), expit(z)),
}


def check(names, shape, size, seed, replicates):
    rng = np.random.default_rng(seed)
    risks, truth = SHAPES[shape](rng.normal(size=size))
    labels = rng.random(size) < truth
    weights = bootstrap_weights(rng.integers(2**64, size=size, dtype=np.uint64), range(replicates))
    for name in names:
        plain, tolerance = PLAIN[name]
        found = metric_named(name).replicates(labels, risks, weights)
        for value, column in zip(found, weights.T.astype(float), strict=True):
            if len(set(labels[column > 0])) == 2:
                expected = plain(labels, risks, sample_weight=column)
                assert value == pytest.approx(expected, abs=tolerance, rel=1e-10, nan_ok=True)


@pytest.mark.parametrize("size", [25, 400, 8000])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_replicate_equals_the_plain_metric(shape, size):
    check(PLAIN, shape, size, seed=size, replicates=6)


@settings(max_examples=60)
@given(st.sampled_from(list(SHAPES)), st.integers(8, 1500), st.integers(0, 10**6))
def test_ace_on_random_cases(shape, size, seed):
    check(["ace"], shape, size, seed, replicates=6)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3), st.integers(0, 3)), max_size=12))
def test_ranking_with_many_ties_and_zero_weights(rows):
    labels, scores, weights = map(np.array, zip(*rows, (True, 1, 1), (False, 2, 1), strict=True))
    for name in ("auroc", "auprc"):
        column = weights.astype(np.uint8)[:, None]
        [found] = metric_named(name).replicates(labels, scores.astype(float), column)
        assert found == pytest.approx(PLAIN[name][0](labels, scores, sample_weight=weights))


@pytest.mark.parametrize("name", PLAIN)
def test_a_replicate_without_what_the_metric_needs_is_empty(name):
    labels, risks = np.array([True, False, False]), np.array([0.6, 0.7, 0.1])
    everyone_negatives_nobody = np.array([[1, 0, 0], [1, 1, 0], [1, 2, 0]], dtype=np.uint8)
    found = metric_named(name).replicates(labels, risks, everyone_negatives_nobody)
    assert list(np.isnan(found)) == [False, name in ("auroc", "auprc", "ace"), True]
