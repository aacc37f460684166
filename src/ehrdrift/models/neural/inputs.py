"""A network's input, from which it takes a batch of rows at a time."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.models.neural.layers import SparseRows

if TYPE_CHECKING:
    from ehrdrift.models.neural.deferred import SequenceRows

Places = NDArray[np.intp]


class Batch(NamedTuple):
    static: SparseRows
    sequences: list[NDArray[np.float32]]
    """For each branch, samples by steps by channels."""


class Inputs:
    """Groups with the same number of steps share a branch of the network."""

    def __init__(self, static: csr_matrix, sequences: Sequence["SequenceRows"]) -> None:
        self.static = static
        self._on_device = cache(partial(SparseRows.of, static))
        filled = [group for group in sequences if group.channels]
        self.branches = {
            steps: [group for group in filled if group.steps == steps]
            for steps in sorted({group.steps for group in filled})
        }

    def __len__(self) -> int:
        return self.static.shape[0]

    @property
    def channels_by_steps(self) -> dict[int, int]:
        return {
            steps: sum(group.channels for group in groups)
            for steps, groups in self.branches.items()
        }

    def take(self, places: Places, device: torch.device) -> Batch:
        """`places` are members by rows."""
        places = places.ravel()
        sequences = [
            np.concatenate([group.take(places) for group in groups], axis=2)
            for groups in self.branches.values()
        ]
        if device.type == "cpu":  # SciPy copies whole rows, which is quicker than gathering cells
            return Batch(SparseRows.of(self.static[places], device), sequences)
        static = self._on_device(device).take(torch.as_tensor(places, device=device))
        return Batch(static, sequences)
