"""The Brier score and the ratio of observed to expected outcomes."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Metric, Weights


def brier(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    return _ratio_of_sums((labels - risks) ** 2, np.ones(len(risks)), weights)


def observed_to_expected(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    return _ratio_of_sums(labels.astype(np.float64), risks, weights)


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
