"""Decay with intervals that hold for all periods at once, and the verdicts that follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from ehrdrift.stats.estimates import BOTH_TAILS, Estimates
from ehrdrift.stats.metric import Floats, Metric, log_ratio, ratio_decay

POWER = 0.8


class Verdicts(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats
    verdict: NDArray[np.str_]
    detectable: Floats
    """The decay that would be shown in four studies of five."""
    shortfall: Floats
    """How many times the outcomes it would take to bring that down to the margin."""


def judge(metric: Metric, reference: Estimates, later: Estimates, margin: float) -> Verdicts:
    """Compare each later estimate with its reference. A ratio's margin is a factor."""
    decay = metric.decay(reference.estimate, later.estimate)
    if metric.best == "one":
        change = later.derive(log_ratio(later.values) - log_ratio(reference.values), reference)
    else:
        change = later.derive(metric.decay(reference.values, later.values), reference)
    quantile = change.simultaneous_quantile()
    lower, upper = decay_interval(metric, change, reference, later, quantile)
    detectable, plain = (
        change.estimate - end + ndtri(POWER) * change.error
        for end in (lower, change.interval(quantile)[0])
    )
    shortfall = _shortfall(detectable, plain, metric.as_loss(margin))
    if metric.best == "one":
        lower, upper = _ratio_interval(log_ratio(reference.estimate), lower, upper)
    stable = upper < metric.as_loss(margin)
    verdict = np.select([stable, lower > 0], ["stable", "decayed"], "unclear")
    return Verdicts(decay, lower, upper, verdict, detectable, shortfall)


def decay_interval(
    metric: Metric,
    change: Estimates,
    reference: Estimates,
    later: Estimates,
    quantile: float = BOTH_TAILS,
) -> tuple[Floats, Floats]:
    """The interval of a change from the reference's level to the later one.

    For AUROC each side gets a lopsided interval, and the two are squared and added: the method of
    variance estimates recovery, or MOVER, which is Newcombe's for two proportions.
    """
    if not metric.is_skewed:
        return change.interval(quantile)
    critical = stdtrit(change.freedom, quantile)
    before_down, before_up = reference.reaches(metric, critical)
    after_down, after_up = later.reaches(metric, critical)
    # MOVER is for independent sides. Noise that they share cancels, and its skew with it.
    apart = np.hypot(reference.error, later.error)
    with np.errstate(divide="ignore", invalid="ignore"):
        left = np.where(change.error < apart, change.error / apart, 1)
    others = critical * np.sqrt(np.maximum(change.error**2 - apart**2, 0))
    return (
        change.estimate - np.hypot(left * np.hypot(before_down, after_up), others),
        change.estimate + np.hypot(left * np.hypot(before_up, after_down), others),
    )


def _shortfall(detectable: Floats, plain: Floats, margin: float) -> Floats:
    """The plain part falls with the root of the outcomes, and what skew adds with their number."""
    plain = np.minimum(plain, detectable)
    return ((plain + np.sqrt(plain**2 + 4 * margin * (detectable - plain))) / (2 * margin)) ** 2


def _ratio_interval(start: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The least and the most decay over the interval of the signed change in the log ratio."""
    low, high = start + lower, start + upper
    nearest_to_one = np.clip(0, low, high)
    return (
        ratio_decay(start, nearest_to_one),
        np.maximum(ratio_decay(start, low), ratio_decay(start, high)),
    )
