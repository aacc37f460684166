"""Poisson bootstrap weights, as a pure function of each unit's hash.

A patient has the same weights in every period, model and job, so every difference is paired, and
no job holds more weights than the rows in front of it need.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ehrdrift.stats.metric import Weights

MOST_WEIGHTS = 200_000_000  # bytes held at once; beyond it, replicates go in chunks
_CUMULATIVE = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(12)])
_QUANTILES = np.searchsorted(_CUMULATIVE, (np.arange(65536) + 0.5) / 65536).astype(np.uint8)


def bootstrap_weights(units: NDArray[np.uint64], replicates: range) -> Weights:
    """Units by replicates. Replicate 0 is the data itself: all ones."""
    weights = _draw(units, replicates.start, len(replicates), _QUANTILES)
    if replicates.start == 0:
        weights[:, 0] = 1
    return weights


def weights_in_chunks(
    units: NDArray[np.uint64], replicates: int
) -> Iterator[tuple[slice, Weights]]:
    """The first so many replicates, a few at a time: which they are, and their weights."""
    step = max(MOST_WEIGHTS // max(len(units), 1), 32)
    for first in range(0, replicates, step):
        stop = min(first + step, replicates)
        yield slice(first, stop), bootstrap_weights(units, range(first, stop))


@njit(cache=True)
def _draw(units: NDArray[np.uint64], first: int, count: int, quantiles: Weights) -> Weights:
    weights = np.empty((len(units), count), dtype=np.uint8)
    for row, unit in enumerate(units):
        for column in range(count):
            # SplitMix64 (Steele, Lea and Flood, 2014), whose state is a counter.
            bits = unit + np.uint64(first + column) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            weights[row, column] = quantiles[bits >> np.uint64(48)]
    return weights
