"""Decay with intervals that hold for all periods at once, and the verdicts that follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats, Metric, log_ratio, ratio_decay


class Verdicts(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats
    verdict: NDArray[np.str_]


def judge(metric: Metric, reference: Estimates, later: Estimates, margin: float) -> Verdicts:
    """Compare each later estimate with its reference. A ratio's margin is a factor."""
    decay = metric.decay(reference.estimate, later.estimate)
    if metric.best == "one":
        lower, upper = _ratio_interval(reference, later)
    else:
        decays = later.derive(metric.decay(reference.values, later.values), reference)
        lower, upper = decays.simultaneous_interval()
    stable = upper < metric.as_loss(margin)
    return Verdicts(
        decay, lower, upper, np.select([stable, lower > 0], ["stable", "decayed"], "unclear")
    )


def _ratio_interval(reference: Estimates, later: Estimates) -> tuple[Floats, Floats]:
    """The least and the most decay over the interval of the signed change in the log ratio."""
    change = later.derive(log_ratio(later.values) - log_ratio(reference.values), reference)
    start = log_ratio(reference.estimate)
    low, high = (start + end for end in change.simultaneous_interval())
    nearest_to_one = np.clip(0, low, high)
    return (
        ratio_decay(start, nearest_to_one),
        np.maximum(ratio_decay(start, low), ratio_decay(start, high)),
    )
