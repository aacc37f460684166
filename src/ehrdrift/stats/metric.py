"""What a metric is: (labels, scores, bootstrap weights) to replicates, with a direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Weights = NDArray[np.uint8]
"""Rows by replicates."""

Scale = Literal["logit", "probability", "rank"]


@dataclass(frozen=True)
class Metric:
    replicates: Callable[[NDArray[np.bool_], Floats, Weights], Floats]
    """NaN where a replicate lacks what the metric needs."""
    best: Literal["high", "low", "one"]
    needs_probabilities: bool
    bounds: Literal["unit", "positive", "ratio"]
    """Decides the scale on which an interval is symmetric, so that it stays within the bounds."""

    def loss(self, values: Floats) -> Floats:
        """Larger is worse."""
        if self.best == "one":
            return np.abs(log_ratio(values))
        return -values if self.best == "high" else values

    def as_loss(self, margin: float) -> float:
        """A margin on the scale of `loss` and `decay`. A ratio's is given as a factor."""
        return float(np.log(margin)) if self.best == "one" else margin

    def decay(self, reference: Floats, later: Floats) -> Floats:
        """How much worse the later values are. For a ratio, see `ratio_decay`."""
        if self.best == "one":
            return ratio_decay(log_ratio(reference), log_ratio(later))
        return self.loss(later) - self.loss(reference)


def ratio_decay(reference: Floats, later: Floats) -> Floats:
    """The size of the change between two log ratios, or minus the gain if it ends nearer zero."""
    gain = np.abs(reference) - np.abs(later)
    return np.where(gain >= 0, -gain, np.abs(later - reference))


def log_ratio(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
