"""What a batch of fits hands to the analyses."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.metric import Scale


@dataclass(frozen=True, eq=False)
class Predictions:
    rows: Index
    """Samples of the cohort, in order."""
    scores: NDArray[np.floating]
    """Variants by refits by rows, NaN where a refit has no say. All variants share those gaps."""
    scale: Scale
    basis: Index
    """Its rows from before it was deployed. They fix thresholds, and are its own reference."""
    kept: bytes = b""
    """Pickled models, packed apart so that reading the scores imports no model library."""
    unscored: Index = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    """Rows for which given scores have no value."""
    mapped: bool = False
    """The log odds come from scores that are not probabilities."""
    threshold: float | None = None
    """The one in use, on this scale. It replaces the study's alert threshold."""

    @cached_property
    def scored(self) -> Index:
        return self.rows[~np.isnan(self.scores[0]).all(axis=0)]
