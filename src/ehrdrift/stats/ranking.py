"""AUROC and average precision for all replicates in one sweep of the sorted scores.

Replicates are the inner loop, which the compiler vectorises. Sums of weights are integers, so the
results are exact with ties.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Metric, Weights

Counts = NDArray[np.int32]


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
    tied_positives, tied_negatives = positives.copy(), negatives.copy()
    nothing, area = np.zeros(replicates, dtype=np.uint8), np.zeros(replicates)
    # Only a score that a positive holds adds to either area, so negatives wait here for one.
    cases, controls = np.empty_like(order), np.empty_like(order)
    position = waiting = 0
    while position < len(order):
        start, above, found = position, waiting, 0
        while position < len(order) and (
            position == start or scores[order[position]] == scores[order[start]]
        ):
            if labels[order[position]]:
                cases[found] = order[position]
                found += 1
            else:
                controls[waiting] = order[position]
                waiting += 1
            position += 1
        if not found:
            continue
        _add_rows(negatives, weights, controls[:above], nothing)
        if position == start + 1:
            _pass_score(area, positives, negatives, weights[cases[0]], None, precision)
        else:
            tied_positives[:], tied_negatives[:] = 0, 0
            _add_rows(tied_positives, weights, cases[:found], nothing)
            _add_rows(tied_negatives, weights, controls[above:waiting], nothing)
            _pass_score(area, positives, negatives, tied_positives, tied_negatives, precision)
        waiting = 0
    _add_rows(negatives, weights, controls[:waiting], nothing)
    for b in range(replicates):
        area[b] = area[b] / positives[b] if precision else 1 - area[b] / positives[b] / negatives[b]
    return area


@njit(cache=True)
def _add_rows(total: Counts, weights: Weights, rows: NDArray[np.intp], nothing: Weights) -> None:
    """Four at a time: the total is rewritten less often, and their reads from memory overlap."""
    for first in range(0, len(rows), 4):
        left = len(rows) - first
        one = weights[rows[first]]
        two = weights[rows[first + 1]] if left > 1 else nothing
        three = weights[rows[first + 2]] if left > 2 else nothing
        four = weights[rows[first + 3]] if left > 3 else nothing
        for b in range(len(total)):
            total[b] += np.uint16(one[b] + two[b] + three[b] + four[b])


@njit(cache=True, error_model="numpy")
def _pass_score(
    area: Floats,
    positives: Counts,
    negatives: Counts,
    found: Counts | Weights,
    tied: Counts | None,
    precision: bool,
) -> None:
    """Adds one score's positives, `found`, and any negatives, `tied`, to those above it."""
    for b in range(len(area)):
        positives[b] += found[b]
    if tied is not None:
        for b in range(len(area)):
            negatives[b] += tied[b]
    if precision:
        for b in range(len(area)):
            passed = np.float64(np.int32(positives[b] + negatives[b]))
            area[b] += np.float64(np.int32(found[b])) * positives[b] / max(passed, 1.0)
    else:
        for b in range(len(area)):
            above = negatives[b] if tied is None else negatives[b] - np.float64(tied[b]) / 2
            area[b] += np.float64(np.int32(found[b])) * above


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


AUROC = Metric(auroc, best="high", bounds="unit", is_skewed=True)
EXPECTED_AUROC = Metric(
    expected_auroc, best="high", bounds="unit", needs_probabilities=True, needs_labels=False
)
AUPRC = Metric(auprc, best="high", bounds="unit")
TIMELY_AUROC = Metric(auroc, best="high", bounds="unit", per_stay=True, is_skewed=True)
