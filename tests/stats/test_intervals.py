"""Intervals against closed forms, and the verdicts and choices that follow from them."""

import numpy as np
import pytest
from scipy import stats

from ehrdrift.analyses.retraining.choice import recommend
from ehrdrift.stats.calibration import BRIER, OE
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.ranking import AUROC
from ehrdrift.stats.shapley import blamed
from ehrdrift.stats.verdicts import judge
from ehrdrift.stats.weights import bootstrap_weights


def normal(centres, errors, seed=0):
    """Independent estimates with these standard errors."""
    centres, errors = (np.atleast_1d(values)[:, None, None] for values in (centres, errors))
    noise = stats.zscore(np.random.default_rng(seed).normal(size=(len(centres), 1, 4000)), -1, 1)
    return Estimates.from_refits(np.concatenate([centres, centres + errors * noise], -1), 1e6)


def bootstrapped(metric, size):
    rng = np.random.default_rng(1)
    risks = rng.beta(2, 5, size)
    labels = rng.random(size) < risks
    weights = bootstrap_weights(rng.integers(2**64, size=size, dtype=np.uint64), range(4001))
    replicates = metric.replicates(labels, risks, weights)
    return labels, risks, Estimates.from_refits(replicates[None], size - 1)


def test_the_error_of_auroc_is_delongs():
    labels, risks, found = bootstrapped(AUROC, 1000)
    wins = risks[labels][:, None] > risks[~labels]
    variance = sum(means.var(ddof=1) / len(means) for means in (wins.mean(0), wins.mean(1)))
    assert found.error == pytest.approx(np.sqrt(variance), rel=0.04)


def test_a_mean_gets_its_t_interval():
    labels, risks, found = bootstrapped(BRIER, 200)
    expected = stats.ttest_1samp((labels - risks) ** 2, 0).confidence_interval()
    assert found.interval() == pytest.approx(expected, abs=0.02 * (expected.high - expected.low))


def test_refits_add_their_variance_over_their_number():
    refits, shared = np.array([0.1, 0.3, -0.1, 0.5]), np.array([0, -0.1, 0.1, 0.2, -0.2])
    found = Estimates.from_refits(refits[:, None] + shared, freedom=9)
    error = np.sqrt(shared[1:].var(ddof=1) + refits.var(ddof=1) / 4)
    assert found.interval() == pytest.approx(stats.t.interval(0.95, 9, 0.2, error))
    assert found.p_value == pytest.approx(2 * stats.t.sf(0.2 / error, 9))


def test_a_single_unit_gives_no_interval():
    assert np.isnan(Estimates.from_refits(np.full((1, 30), 0.7), freedom=0).interval()).all()


def test_levels_keep_their_intervals_inside_their_range():
    assert 0.97 < normal(0.97, 0.03).bounded_interval(AUROC)[1] < 1
    assert normal(0.01, 0.03).bounded_interval(BRIER)[0] == 0
    assert np.prod(normal(0.5, 0.4).bounded_interval(OE)) == pytest.approx(0.5**2)


def test_simultaneous_intervals_are_sidaks_if_independent_and_plain_if_identical():
    independent = normal(np.zeros(12), 1)
    sidak = stats.norm.isf((1 - 0.95 ** (1 / 12)) / 2)
    assert independent.simultaneous_interval()[1] == pytest.approx(sidak, abs=0.04)
    assert independent[[0] * 12].simultaneous_interval()[1] == pytest.approx(1.96, abs=0.04)


@pytest.mark.parametrize(
    ("metric", "reference", "later", "error", "decay", "verdict"),
    [
        (AUROC, 0.8, 0.7, 0.01, 0.1, "decayed"),
        (AUROC, 0.8, 0.79, 0.001, 0.01, "stable"),
        (AUROC, 0.8, 0.9, 0.01, -0.1, "stable"),
        (AUROC, 0.8, 0.79, 0.02, 0.01, "unclear"),
        (AUROC, 0.8, np.nan, 0.01, np.nan, "unclear"),
        (AUROC, np.nan, 0.8, 0.01, np.nan, "unclear"),
        (OE, 1, 1.5, 0.02, np.log(1.5), "decayed"),
        (OE, 1, 0.5, 0.02, np.log(2), "decayed"),
        (OE, 1, 1.1, 0.01, np.log(1.1), "stable"),
        (OE, 1, 1.1, 0.15, np.log(1.1), "unclear"),
        (OE, 2, 1.1, 0.02, -np.log(2 / 1.1), "stable"),
        (OE, 0.5, 0.9, 0.02, -np.log(0.9 / 0.5), "stable"),
        (OE, 2, 0.6, 0.02, -np.log(0.6), "decayed"),
        (OE, 2, 0.98, 0.02, -np.log(0.98), "stable"),
        (OE, 2, 2, 0.02, 0, "stable"),
        (OE, 1.2, 0.6, 0.02, np.log(2), "decayed"),
        (OE, 1.2, 0.82, 0.15, np.log(1.2 / 0.82), "unclear"),
        (OE, 1, np.nan, 0.02, np.nan, "unclear"),
    ],
)
def test_verdicts(metric, reference, later, error, decay, verdict):
    margin = 1.2 if metric is OE else 0.02
    found = judge(metric, normal(reference, 0), normal(later, error), margin)
    assert list(found.verdict) == [verdict]
    assert found.estimate == pytest.approx([decay], nan_ok=True)
    assert np.isnan(decay) or found.lower < found.estimate < found.upper


def test_what_would_be_decay_alone_is_unclear_among_twelve_periods():
    reference, later = normal(np.full(12, 0.8), 0), normal([0.75] + [0.8] * 11, 0.02)
    assert judge(AUROC, reference[:1], later[:1], 0.02).verdict[0] == "decayed"
    assert judge(AUROC, reference, later, 0.02).verdict[0] == "unclear"


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        ([0.10, 0.05, 0], [False, False, False]),
        ([0.02, 0.08, 0], [False, True, False]),
        ([-0.10, 0, 0], [False, False, False]),
    ],
)
def test_blame_needs_decay_beyond_a_players_share(decay, expected):
    assert list(blamed(normal([0.2, 0.1, 0], 0.003), normal(decay, 0.003, seed=1))) == expected


@pytest.mark.parametrize(
    ("auroc", "oe", "expected"),
    [
        ((0.005, 0.001), (0, 0.01), 0),
        ((0.01, 0.02), (0, 0.01), None),
        ((0.1, 0.01), (0, 0.01), 1),
        ((0.1, 0.01), (0, 0.3), 1),
        ((0, 0.001), (0.5, 0.05), 1),
        ((-0.1, 0.01), (0, 0.3), 0),
        ((0.1, 0.01), (-0.5, 0.05), None),
    ],
)
def test_recommendation_from_the_gains_of_updating(auroc, oe, expected):
    named = {"auroc": auroc, "oe": oe}
    gains = {name: normal([0, gain], [0, error]) for name, (gain, error) in named.items()}
    assert recommend([(0, 0), (3, 0)], gains, {"auroc": 0.02, "oe": np.log(1.2)}) == expected
