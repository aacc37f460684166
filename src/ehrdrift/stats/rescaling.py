"""Tells a change of units from other changes in a distribution."""

import numpy as np

from ehrdrift.stats.metric import Floats

QUANTILES = np.linspace(0.1, 0.9, 17)
SMALLEST_FACTOR = 1.4
MISFIT = 0.05  # of the range between the outer quantiles, beyond what chance allows


def common_factor(before: Floats, after: Floats) -> float | None:
    """The factor that takes all quantiles from one to the other, if it does better than a shift."""
    old, new = np.quantile(before, QUANTILES), np.quantile(after, QUANTILES)
    if not (np.ptp(old) and np.ptp(new)):
        return None
    factor = np.abs(new).sum() / np.abs(old).sum()
    scaled = np.abs(new / factor - old).mean() / np.ptp(old)
    shifted = np.abs(new - old - (new - old).mean()).mean() / min(np.ptp(old), np.ptp(new))
    allowed = MISFIT + np.sqrt(1 / len(before) + 1 / len(after))
    large = max(factor, 1 / factor) >= SMALLEST_FACTOR
    return float(factor) if large and scaled < min(shifted, allowed) else None
