"""Logistic recalibration: new log odds = intercept + slope * old log odds."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ehrdrift.stats.intercept import matching_intercept
from ehrdrift.stats.logistic_line import fit_logistic_line
from ehrdrift.stats.metric import Floats, Scale

SMALLEST_RISK = 1e-9


def as_logits(scores: NDArray[np.floating], scale: Scale) -> Floats:
    """Always a copy."""
    exact = scores.astype(np.float64)
    return logit(exact.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)) if scale == "probability" else exact


def recalibration(
    labels: NDArray[np.bool_], logits: Floats, fit_slope: bool
) -> tuple[float, float]:
    """The intercept and slope of greatest likelihood.

    A slope that is not positive would reverse the ranking, which is no recalibration, so the
    intercept is then fitted alone.
    """
    if fit_slope:
        intercept, slope = fit_logistic_line(logits, labels, np.ones(len(labels)), 0.0, 0.0)
        if slope > 0:
            return intercept, slope
    return matching_intercept(labels, logits), 1.0
