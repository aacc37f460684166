"""Turns raw features into model inputs, from statistics of the training rows alone.

Values are mean-imputed and standardised, which makes a missing value zero and so keeps the matrix
sparse. Counts get TF-IDF with unit length. Both equal scikit-learn's defaults.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block


@dataclass(frozen=True)
class SparseEncoder:
    seen: Index
    """The block's columns that the training rows have. The others are ignored."""
    centre: NDArray[np.float64]
    weight: NDArray[np.float64]
    is_count: NDArray[np.bool_]
    usable: Index
    """The seen columns that are filled often enough for the model to learn from."""

    @classmethod
    def fit(cls, block: Block, rows: Index, fewest_rows: int = 1) -> Self:
        seen = np.unique(block.matrix[rows].indices)
        raw = block.matrix[rows][:, seen]
        kind = np.array([block.columns[index].kind for index in seen], dtype=str)

        def column_sums(values: NDArray[np.float64] | None) -> NDArray[np.float64]:
            return np.bincount(raw.indices, values, minlength=len(seen)).astype(np.float64)

        filled = column_sums(None)
        centre = np.where(kind == "value", column_sums(raw.data) / filled, 0.0)
        spread = np.sqrt(column_sums((raw.data - centre[raw.indices]) ** 2) / max(len(rows), 1))
        varies = spread > 1e-12 * np.abs(centre)
        weight = np.select(
            [kind == "count", (kind == "value") & varies],
            [np.log((1 + len(rows)) / (1 + filled)) + 1, 1 / np.where(varies, spread, 1)],
            default=1.0,
        )
        return cls(seen, centre, weight, kind == "count", np.flatnonzero(filled >= fewest_rows))

    def transform(self, block: Block, rows: Index) -> csr_matrix:
        matrix = block.matrix[rows][:, self.seen].astype(np.float64)
        column = matrix.indices
        matrix.data = (matrix.data - self.centre[column]) * self.weight[column]
        counted = self.is_count[column]
        row = np.repeat(np.arange(len(rows)), np.diff(matrix.indptr))[counted]
        length = np.sqrt(np.bincount(row, matrix.data[counted] ** 2, minlength=len(rows)))
        matrix.data[counted] /= length[row]
        return matrix[:, self.usable].astype(np.float32)


class Unchanged:
    """The encoder of a model that takes its input as it is."""

    def transform(self, block: Block, rows: Index) -> csr_matrix:
        return block.matrix[rows]
