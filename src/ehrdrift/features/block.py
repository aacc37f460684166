"""One group's raw features for a whole cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift import storage
from ehrdrift.features.entries import Column, Encoding, Entries, Steps
from ehrdrift.features.stacking import in_runs, stack_rows


@dataclass(frozen=True)
class Block:
    columns: list[Column]
    matrix: csr_matrix
    """Samples by columns. Stored zeros are observed zeros."""
    patient: NDArray[np.uint64]
    encoding: Encoding = field(default_factory=Encoding)
    steps: Steps | None = None
    """With steps, the columns are channels and `matrix` holds the latest observed step of each."""
    untimed: int = 0

    @classmethod
    def from_shards(cls, paths: Sequence[Path], patient: NDArray[np.uint64]) -> Self:
        """`patient` has one element for each sample of the cohort."""
        shards = [storage.load(Entries, path) for path in paths]
        first, stepped = shards[0], [shard.steps for shard in shards if shard.steps]
        # Each shard is let go once it is copied, and a lone one is not copied at all.
        matrices = (shards.pop(0).matrix for _ in paths)
        matrix = stack_rows(matrices) if len(paths) > 1 else first.matrix
        steps = _joined(stepped) if stepped else None
        return cls(first.columns, matrix, patient, first.encoding, steps, first.untimed)

    def runs(self, rows: NDArray[np.intp]) -> Iterator[csr_matrix]:
        """Those rows, in pieces whose temporary copies are small."""
        return (self.matrix[run] for run in in_runs(rows, self.cells_a_row))

    @cached_property
    def kinds(self) -> NDArray[np.str_]:
        return np.array([column.kind for column in self.columns], dtype=str)

    @property
    def cells_a_row(self) -> float:
        """About how many a sample has once it is encoded."""
        if self.steps:
            return 2 * self.steps.length * len(self.columns)
        return self.matrix.nnz / max(self.matrix.shape[0], 1)


def _joined(shards: list[Steps]) -> Steps:
    rows_before = np.cumsum([0, *(shard.matrix.shape[0] for shard in shards[:-1])])
    first_row = [shard.first_row + rows for shard, rows in zip(shards, rows_before, strict=True)]
    matrix = stack_rows(shard.matrix for shard in shards)
    return Steps(shards[0].length, np.concatenate(first_row), matrix)
