"""Quicker stand-ins for NumPy's own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def distinct(integers: NDArray[Any]) -> NDArray[Any]:
    """Sorting is several times as fast as the hashing in `np.unique`."""
    ordered = np.sort(integers)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
