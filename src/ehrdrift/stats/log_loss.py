"""The loss that every choice between fitted risks is made by."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_losses(labels: NDArray[Any], logits: NDArray[np.floating]) -> NDArray[np.floating]:
    """One for each row. From log odds, so that a confident miss stays finite."""
    return np.logaddexp(0, np.where(labels, -logits, logits))
