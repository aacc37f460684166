"""AUROC and average precision for all replicates in one sweep of the sorted scores.

Replicates are the inner loop, which the compiler vectorises. Sums of weights are integers, so the
results are exact with ties.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Metric, Weights


def auroc(labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Floats:
    return _sweep(labels, scores, np.argsort(-scores), weights, False)


def auprc(labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Floats:
    return _sweep(labels, scores, np.argsort(-scores), weights, True)


@njit(cache=True, error_model="numpy")
def _sweep(
    labels: NDArray[np.bool_],
    scores: Floats,
    order: NDArray[np.intp],
    weights: Weights,
    precision: bool,
) -> Floats:
    replicates = weights.shape[1]
    positives = np.zeros(replicates, dtype=np.int32)
    negatives = np.zeros(replicates, dtype=np.int32)
    positives_above, negatives_above = positives.copy(), negatives.copy()
    area = np.zeros(replicates)
    start = 0
    while start < len(order):
        stop, any_positive = start, False
        while stop < len(order) and (stop == start or scores[order[stop]] == scores[order[start]]):
            any_positive |= labels[order[stop]]
            stop += 1
        if any_positive:
            for b in range(replicates):
                positives_above[b], negatives_above[b] = positives[b], negatives[b]
        for position in range(start, stop):
            row = order[position]
            if labels[row]:
                for b in range(replicates):
                    positives[b] += weights[row, b]
            else:
                for b in range(replicates):
                    negatives[b] += weights[row, b]
        # Only a score that a positive holds adds to either area.
        if any_positive and precision:
            for b in range(replicates):
                found = np.float64(positives[b] - positives_above[b])
                area[b] += found * positives[b] / max(positives[b] + negatives[b], 1)
        elif any_positive:
            for b in range(replicates):
                found = np.float64(positives[b] - positives_above[b])
                area[b] += found * (negatives_above[b] + negatives[b]) / 2
        start = stop
    for b in range(replicates):
        area[b] = area[b] / positives[b] if precision else 1 - area[b] / positives[b] / negatives[b]
    return area


def expected_auroc(labels: NDArray[np.bool_], risks: Floats, weights: Weights) -> Floats:
    """Each row counts as a positive by its risk, and as a negative by the rest."""
    return _expected_sweep(risks, np.argsort(-risks), weights)


@njit(cache=True, error_model="numpy")
def _expected_sweep(risks: Floats, order: NDArray[np.intp], weights: Weights) -> Floats:
    """Tied rows have equal odds, so their order among themselves does not matter."""
    positives, negatives, area = np.zeros((3, weights.shape[1]))
    for row in order:
        risk = risks[row]
        for b in range(weights.shape[1]):
            mass = np.float64(weights[row, b])
            area[b] += mass * (1 - risk) * (positives[b] + mass * risk / 2)
            positives[b] += mass * risk
            negatives[b] += mass * (1 - risk)
    return area / positives / negatives


AUROC = Metric(auroc, best="high", bounds="unit")
EXPECTED_AUROC = Metric(
    expected_auroc, best="high", bounds="unit", needs_probabilities=True, needs_labels=False
)
AUPRC = Metric(auprc, best="high", bounds="unit")
TIMELY_AUROC = Metric(auroc, best="high", bounds="unit", per_stay=True)
