"""The shift in log odds that makes predicted risks add up to the outcomes."""

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats

WIDEST_SHIFT, HALVINGS = 40.0, 44


def matching_intercept(
    labels: NDArray[np.bool_], logits: NDArray[np.floating], weights: Floats | None = None
) -> float:
    """By bisection. It is also the intercept of greatest likelihood."""
    low, high = -WIDEST_SHIFT, WIDEST_SHIFT
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        risks = (1 + np.tanh((logits + middle) / 2)) / 2
        too_high = np.average(risks - labels, weights=weights) > 0
        low, high = (low, middle) if too_high else (middle, high)
    return low
