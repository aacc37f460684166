"""The loss by which a grid's candidates are compared on the validation rows."""

import numpy as np
from numpy.typing import NDArray

from ehrdrift.models.examples import Examples
from ehrdrift.stats.log_loss import log_losses
from ehrdrift.stats.metric import Scale

SMALLEST_RISK = 1e-6


def validation_loss(scores: NDArray[np.floating], scale: Scale, examples: Examples) -> float:
    """Log loss or, for scores that only rank, one minus the AUROC."""
    positive = examples.labels == 1
    weights = np.ones(len(scores)) if examples.weights is None else examples.weights
    if scale == "rank":
        _, rank = np.unique(scores, return_inverse=True)
        negatives = np.bincount(rank, weights * ~positive)
        beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
        return 1 - float(np.average(beaten[rank], weights=weights * positive))
    if scale == "probability":
        risks = scores.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
        scores = np.log(risks / (1 - risks))
    return float(np.average(log_losses(positive, scores), weights=weights))
