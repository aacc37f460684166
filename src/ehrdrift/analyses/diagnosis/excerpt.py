"""A few samples of a block, whose cells can be replaced."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Steps
from ehrdrift.stats.metric import Floats

Cells = tuple[Index, Index, Floats]
"""Rows, columns and values."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some samples of a block. Each has `depth` rows of its own: one, or one for each step."""

    whole: Block
    matrix: csr_matrix
    depth: int

    @classmethod
    def of(cls, block: Block, rows: Index) -> Self:
        if not (steps := block.steps):
            return cls(block, block.matrix[rows], 1)
        own = np.add.outer(steps.first_row[rows], np.arange(steps.length)).ravel()
        return cls(block, steps.matrix[own], steps.length)

    def __len__(self) -> int:
        return self.matrix.shape[0] // self.depth

    @property
    def block(self) -> Block:
        """For encoders that are already fitted, which read a sequence's steps alone."""
        steps = Steps(self.depth, np.arange(len(self)) * self.depth, self.matrix)
        whole = self.whole
        return Block(
            whole.columns, self.matrix, whole.patient, whole.encoding, whole.steps and steps
        )

    def replacing(self, columns: list[int], new: list[Cells]) -> Self:
        old = self.matrix.tocoo()
        kept = ~np.isin(old.col, columns)
        parts = zip((old.row[kept], old.col[kept], old.data[kept]), *new, strict=True)
        row, column, value = map(np.concatenate, parts)
        matrix = csr_matrix((value.astype(old.dtype), (row, column)), shape=old.shape)
        return type(self)(self.whole, matrix, self.depth)

    def differs_from(self, other: Self) -> NDArray[np.bool_]:
        first, second = self.matrix.copy(), other.matrix.copy()
        first.data[:] = second.data[:] = 1  # a recorded zero is not a missing value
        cells = (self.matrix != other.matrix) + (first != second)
        return cells.getnnz(axis=1).reshape(len(self), self.depth).any(axis=1)
