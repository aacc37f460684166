"""Means of any stretch of a long, mostly zero series, without a pass over its zeros."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats


class Running(NamedTuple):
    places: NDArray[np.intp]
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, places: NDArray[np.intp], values: Floats) -> Self:
        return cls(places, np.append(0, np.cumsum(values)), np.append(0, np.cumsum(values**2)))

    def totals(self, edges: NDArray[np.intp]) -> Floats:
        return np.diff(self.sums[np.searchsorted(self.places, edges)])

    def mean_and_sd(self, start: int, stop: int) -> tuple[float, float]:
        first, last = np.searchsorted(self.places, (start, stop))
        mean, square = (
            (part[last] - part[first]) / (stop - start) for part in (self.sums, self.squares)
        )
        return mean, np.sqrt(max(square - mean**2, 0))
