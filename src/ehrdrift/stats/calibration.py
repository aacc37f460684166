"""How well predicted risks match the outcomes, and how common those are."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import logit

from ehrdrift.stats.logistic_line import fit_lines
from ehrdrift.stats.metric import Floats, Metric, Weights


def brier(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    return _ratio_of_sums((labels - risks) ** 2, np.ones(len(risks)), weights)


def observed_to_expected(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    return _ratio_of_sums(labels.astype(np.float64), risks, weights)


def ace(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    """Absolute calibration error: mean |g(p) - p|, for a logistic fit g of the label on ln p."""
    return fit_lines(labels, risks, weights, np.log).distance


def calibration_slope(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    if np.ptp(risks) == 0:
        return np.full(weights.shape[1], np.nan)
    return fit_lines(labels, risks, weights, logit).slope


def prevalence(labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Floats:
    return _ratio_of_sums(labels.astype(np.float64), np.ones(len(labels)), weights)


@njit(cache=True)
def _ratio_of_sums(above: Floats, below: Floats, weights: Weights) -> Floats:
    """A matrix product would first copy the weights to floats, eight times their size."""
    replicates = weights.shape[1]
    numerator, denominator = np.zeros(replicates), np.zeros(replicates)
    for row in range(len(above)):
        for b in range(replicates):
            numerator[b] += above[row] * weights[row, b]
            denominator[b] += below[row] * weights[row, b]
    for b in range(replicates):
        numerator[b] = numerator[b] / denominator[b] if denominator[b] > 0 else np.nan
    return numerator


BRIER = Metric(brier, best="low", needs_probabilities=True, bounds="positive")
OE = Metric(observed_to_expected, best="one", needs_probabilities=True, bounds="ratio")
ACE = Metric(ace, best="low", needs_probabilities=True, bounds="positive")
SLOPE = Metric(calibration_slope, best="one", needs_probabilities=True, bounds="none")
PREVALENCE = Metric(prevalence, best="low", bounds="unit")
TIMELY_PREVALENCE = Metric(prevalence, best="low", bounds="unit", per_stay=True)
