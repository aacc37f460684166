"""The rows that a model learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    features: Any
    labels: NDArray[np.float32]
    """NaN only in the unlabelled rows of domain adaptation."""
    patients: NDArray[np.uint64]
    weights: NDArray[np.float64] | None = None
    environments: NDArray[np.integer] | None = None

    @property
    def cases(self) -> int:
        """Patients with the rarer label: the measure of how much there is to learn from."""
        return len(np.unique(self._rarer))

    @property
    def rows_a_case(self) -> int:
        """Above one where predictions repeat, and a tree could learn one patient by heart."""
        return len(self._rarer) // self.cases

    @property
    def _rarer(self) -> NDArray[np.uint64]:
        return self.patients[self.labels == (self.labels.mean() < 0.5)]
