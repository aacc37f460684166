"""The ROC curve, and thresholds on it. A score at or above a threshold raises an alert."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Weights

FALSE_ALERT_RATES = np.linspace(0, 1, 101)


class Corners(NamedTuple):
    """Each score that a positive holds, highest first, and the weights at or above it."""

    thresholds: Floats
    caught: NDArray[np.int64]
    false_alerts: NDArray[np.int64]
    others: NDArray[np.int64]


def threshold_at_sensitivity(
    labels: NDArray[np.bool_], scores: Floats, weights: Weights, sensitivity: float
) -> Floats:
    """For each replicate, the highest that catches at least that share of the positives."""
    corners = _corners(labels[labels], scores[labels], weights[labels])
    # In floating point 0.55 * 100 is above 55.
    enough = corners.caught >= sensitivity * corners.caught[-1] - 1e-9
    return corners.thresholds[enough.argmax(axis=0)]


def ks_threshold(labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Floats:
    """For each replicate, the highest at which sensitivity most exceeds the false alert rate."""
    thresholds, caught, false_alerts, others = _corners(labels, scores, weights)
    return thresholds[np.argmax(caught * others - false_alerts * caught[-1], axis=0)]


def roc_curve(labels: NDArray[np.bool_], scores: Floats) -> Floats:
    """The sensitivity at each of FALSE_ALERT_RATES."""
    _, rank = np.unique(-scores, return_inverse=True)
    caught, false_alerts = (
        np.append(0, np.bincount(rank, side).cumsum()) / side.sum() for side in (labels, ~labels)
    )
    return np.interp(FALSE_ALERT_RATES, false_alerts, caught)


def _corners(labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Corners:
    """There must be a positive."""
    levels = np.unique(-scores[labels])
    first_alerted = np.searchsorted(levels, -scores)

    def reached(side: NDArray[np.bool_]) -> NDArray[np.int64]:
        sums = np.zeros((len(levels) + 1, weights.shape[1]), dtype=np.int64)
        order = np.flatnonzero(side)[np.argsort(first_alerted[side], kind="stable")]
        corner, starts = np.unique(first_alerted[order], return_index=True)
        sums[corner] = np.add.reduceat(weights[order], starts, dtype=np.int64)
        return sums.cumsum(axis=0)

    false_alerts = reached(~labels)
    return Corners(-levels, reached(labels)[:-1], false_alerts[:-1], false_alerts[-1])
