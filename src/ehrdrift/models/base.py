"""What every model offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import fit_sparse
from ehrdrift.models.examples import Examples
from ehrdrift.stats.metric import Scale
from ehrdrift.study.models import Device, ModelSettings


class Encoder(Protocol):
    def transform(self, block: Block, rows: Index) -> Any: ...


class Tuning(NamedTuple):
    freeze: bool
    rate_factor: float


class Ensemble(NamedTuple):
    """Networks that differ only in their seeds, under one of the registry's ALGORITHMS."""

    seeds: range
    algorithm: str = "erm"
    strength: float = 0.0


class Model(ABC):
    scale: Scale = "logit"
    """What `predict` returns. Raw scores keep the ranks that rounded probabilities would tie."""
    mapped = False
    threshold: float | None = None
    """Its own alert threshold, on that scale."""

    def __init__(self, settings: ModelSettings, seed: int, device: Device) -> None:
        self.settings, self.seed, self.device = settings, seed, device

    @property
    def stops_early(self) -> bool:
        """Whether to set validation rows aside. Otherwise the model trains on them too."""
        return False

    def fit_encoder(self, block: Block, rows: Index) -> Encoder:
        return fit_sparse(block, rows)

    def join(self, groups: Sequence[Any]) -> Any:
        """One input from each group's encoded features."""
        joined = hstack(groups, format="csr")
        # A group with nothing in it should predict a constant, but libraries refuse no columns.
        return joined if joined.shape[1] else csr_matrix((joined.shape[0], 1), dtype=np.float32)

    def require_room(self, rows: int, columns: int) -> None:
        """Refuses, without training, an input whose size `fit` would refuse."""
        self._accepted(csr_matrix((rows, columns), dtype=bool))

    def _accepted(self, features: csr_matrix) -> Any:
        """The features in the form that a fitted model's library takes."""
        return features

    @abstractmethod
    def fit(self, training: Examples, validation: Examples | None) -> None: ...

    @abstractmethod
    def predict(self, features: Any) -> NDArray[np.floating]: ...

    def fine_tuning(self, tuning: Tuning, seed: int) -> Self:
        """A model whose `fit` goes on from this one's weights, and leaves those as they are."""
        raise NotImplementedError

    def as_ensemble(self, ensemble: Ensemble) -> Self:
        """A model whose `predict` gives seeds by rows."""
        raise NotImplementedError

    def contributions(self, features: Any) -> csr_matrix:
        """Each column's SHAP value in each row, in log odds."""
        raise NotImplementedError
