"""What a metric is: (labels, scores, bootstrap weights) to replicates, with a direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Weights = NDArray[np.uint8]
"""Rows by replicates."""

Scale = Literal["logit", "probability", "rank"]
Rule = Literal["alert", "sensitivity", "ks"]
"""The study's alert threshold, the one at its sensitivity, or the Kolmogorov-Smirnov one."""


@dataclass(frozen=True)
class Metric:
    replicates: Callable[[NDArray[np.bool_], NDArray[Any], Weights], Floats]
    """NaN where a replicate lacks what the metric needs."""
    best: Literal["high", "low", "one"]
    bounds: Literal["unit", "positive", "ratio", "none"]
    """Decides the scale on which an interval is symmetric, so that it stays within the bounds."""
    needs_probabilities: bool = False
    needs_labels: bool = True
    per_stay: bool = False
    """It counts stays, each with its highest score before the onset."""
    threshold: Rule | None = None
    """With one, it gets alerts in place of scores: a column for each replicate, or one for all."""
    reads_lead: bool = False
    """An alert is given as its hours before the onset, and no alert as NaN."""
    among_alerted: bool = False
    """It describes only those who were alerted, who may be too few."""
    is_skewed: bool = False
    """It is an AUROC, whose error shrinks with luck: see `skew`."""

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
    """The size of the change between two log ratios.

    One that ends nearer zero is minus the gain or, if it has crossed zero, only the overshoot.
    """
    gain = np.abs(reference) - np.abs(later)
    nearer = np.where(reference * later < 0, np.abs(later), -gain)
    return np.where(gain >= 0, nearer, np.abs(later - reference))


def log_ratio(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
