"""Decay with intervals that hold for all periods at once, and the verdicts that follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats, Metric, log_ratio, ratio_decay

POWER = 0.8


class Verdicts(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats
    verdict: NDArray[np.str_]
    detectable: Floats
    """The decay that would be shown in four studies of five."""


def judge(metric: Metric, reference: Estimates, later: Estimates, margin: float) -> Verdicts:
    """Compare each later estimate with its reference. A ratio's margin is a factor."""
    decay = metric.decay(reference.estimate, later.estimate)
    if metric.best == "one":
        change = later.derive(log_ratio(later.values) - log_ratio(reference.values), reference)
    else:
        change = later.derive(metric.decay(reference.values, later.values), reference)
    lower, upper = change.simultaneous_interval()
    detectable = (upper - lower) / 2 + ndtri(POWER) * change.error
    if metric.best == "one":
        lower, upper = _ratio_interval(log_ratio(reference.estimate), lower, upper)
    stable = upper < metric.as_loss(margin)
    verdict = np.select([stable, lower > 0], ["stable", "decayed"], "unclear")
    return Verdicts(decay, lower, upper, verdict, detectable)


def _ratio_interval(start: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The least and the most decay over the interval of the signed change in the log ratio."""
    low, high = start + lower, start + upper
    nearest_to_one = np.clip(0, low, high)
    return (
        ratio_decay(start, nearest_to_one),
        np.maximum(ratio_decay(start, low), ratio_decay(start, high)),
    )
