"""Scales sparse columns.

Values are mean-imputed and standardised, which makes a missing value zero and so keeps the matrix
sparse. Counts get TF-IDF with unit length. Both equal scikit-learn's defaults.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block


@dataclass(frozen=True)
class Scaler:
    """Its arrays cover all the block's columns."""

    centre: NDArray[np.float64]
    weight: NDArray[np.float64]
    is_count: NDArray[np.bool_]
    usable: Index
    """The columns that are filled often enough for the model to learn from."""
    drops_zeros: bool

    @classmethod
    def fit(
        cls, block: Block, rows: Index, columns: Index, fewest_rows: int, binary_as_flags: bool
    ) -> Self:
        """Scale these `columns`, each of which is filled in some row, and ignore the others.

        With `binary_as_flags`, a column of nothing but 0 and 1 is not centred, and so is sparse.
        """
        width = len(block.columns)
        kind = np.where(np.isin(np.arange(width), columns), block.kinds, "ignored")

        def column_sums(of: Callable[[csr_matrix], Any]) -> NDArray[np.float64]:
            sums = (np.bincount(run.indices, of(run), width) for run in block.runs(rows))
            return np.sum(list(sums), axis=0, dtype=np.float64)

        filled, centre, spread = column_sums(lambda run: None), np.zeros(width), np.zeros(width)
        is_binary = np.zeros(width, dtype=bool)
        if binary_as_flags and (kind == "value").any():
            binary = column_sums(lambda run: (run.data == 0) | (run.data == 1))
            is_binary = (kind == "value") & (binary == len(rows))
            kind[is_binary] = "flag"
        if (kind == "value").any():
            np.divide(column_sums(lambda run: run.data), filled, out=centre, where=kind == "value")
            squares = column_sums(lambda run: (run.data - centre[run.indices]) ** 2)
            spread = np.sqrt(squares / max(len(rows), 1))
        weight = np.select(
            [kind == "count", kind == "value"],
            [np.log((1 + len(rows)) / (1 + filled)) + 1, standardising_weight(centre, spread)],
            default=1.0,
        )
        usable = columns[filled[columns] >= fewest_rows]
        return cls(centre, weight, kind == "count", usable, bool(is_binary.any()))

    def transform(self, raw: csr_matrix) -> csr_matrix:
        # NumPy would widen the indices anew for each look-up.
        column = raw.indices.astype(np.intp)
        values = (raw.data - self.centre.take(column)) * self.weight.take(column)
        if self.is_count.any():
            counted = self.is_count.take(column)
            squares = csr_matrix((values**2 * counted, raw.indices, raw.indptr), raw.shape)
            length = np.repeat(np.sqrt(squares @ np.ones(raw.shape[1])), np.diff(raw.indptr))
            np.divide(values, length, out=values, where=counted)
        cells = values.astype(np.float32), raw.indices, raw.indptr
        scaled = csr_matrix(cells, raw.shape, copy=self.drops_zeros)
        if self.drops_zeros:
            scaled.eliminate_zeros()
        return scaled if len(self.usable) == raw.shape[1] else scaled[:, self.usable]


def standardising_weight(
    centre: NDArray[np.float64], spread: NDArray[np.float64]
) -> NDArray[np.float64]:
    """One over the spread, unless that is mere rounding."""
    return 1 / np.where(spread > 1e-12 * np.abs(centre), spread, 1)
