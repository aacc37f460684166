"""Scales sparse columns.

Values are mean-imputed and standardised, which makes a missing value zero and so keeps the matrix
sparse. Counts get TF-IDF with unit length. Both equal scikit-learn's defaults.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index


@dataclass(frozen=True)
class Scaler:
    columns: Index
    centre: NDArray[np.float64]
    weight: NDArray[np.float64]
    is_count: NDArray[np.bool_]
    usable: Index
    """Of the columns, those that are filled often enough for the model to learn from."""

    @classmethod
    def fit(
        cls, training: csr_matrix, columns: Index, kind: NDArray[np.str_], fewest_rows: int
    ) -> Self:
        """Scale these `columns`, each of which is filled in some row, and ignore the others."""
        raw, rows = training[:, columns], training.shape[0]

        def column_sums(values: NDArray[np.float64] | None) -> NDArray[np.float64]:
            return np.bincount(raw.indices, values, minlength=len(columns)).astype(np.float64)

        filled = column_sums(None)
        centre = np.where(kind == "value", column_sums(raw.data) / filled, 0.0)
        spread = np.sqrt(column_sums((raw.data - centre[raw.indices]) ** 2) / max(rows, 1))
        weight = np.select(
            [kind == "count", kind == "value"],
            [np.log((1 + rows) / (1 + filled)) + 1, standardising_weight(centre, spread)],
            default=1.0,
        )
        return cls(columns, centre, weight, kind == "count", np.flatnonzero(filled >= fewest_rows))

    def transform(self, raw: csr_matrix) -> csr_matrix:
        matrix, rows = raw[:, self.columns].astype(np.float64), raw.shape[0]
        column = matrix.indices
        matrix.data = (matrix.data - self.centre[column]) * self.weight[column]
        counted = self.is_count[column]
        row = np.repeat(np.arange(rows), np.diff(matrix.indptr))[counted]
        length = np.sqrt(np.bincount(row, matrix.data[counted] ** 2, minlength=rows))
        matrix.data[counted] /= length[row]
        return matrix[:, self.usable].astype(np.float32)


def standardising_weight(
    centre: NDArray[np.float64], spread: NDArray[np.float64]
) -> NDArray[np.float64]:
    """One over the spread, unless that is mere rounding."""
    return 1 / np.where(spread > 1e-12 * np.abs(centre), spread, 1)
