"""Cuts values into levels, with a flag for each.

A flag for "missing" would fill almost every cell of a wide block. Its complement, "recorded",
tells a model the same and is as sparse as the values were.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.stacking import stack_rows


@dataclass(frozen=True)
class Levels:
    columns: Index
    edges: NDArray[np.float64]
    """One row a column, padded with infinity. A value on an edge takes the level above it."""

    @classmethod
    def fit(cls, block: Block, rows: Index, kept: Index) -> Self:
        """Of the `kept` columns, take those that the group's settings cut."""
        quantiles, cuts = block.encoding.quantiles, block.encoding.cuts
        columns = kept[block.kinds[kept] == "value" if quantiles else np.isin(kept, list(cuts))]
        most_edges = max([(quantiles or 1) - 1, *map(len, cuts.values())])
        edges = np.full((len(columns), most_edges), np.inf)
        if quantiles:
            values = stack_rows(run[:, columns] for run in block.runs(rows))
            edges[:, : quantiles - 1] = _quantile_edges(values, quantiles)
        for position in np.flatnonzero(np.isin(columns, list(cuts))):
            # Rounded as the values were, or a recorded 0.7 would fall below a cut at 0.7.
            given = np.array(cuts[columns[position]], dtype=block.matrix.dtype)
            edges[position] = np.inf
            edges[position, : len(given)] = given
        return cls(columns, edges)

    def transform(self, raw: csr_matrix) -> csr_matrix:
        """A flag for each level of each column, and then "recorded" for each column."""
        values, levels = raw[:, self.columns], self.edges.shape[1] + 1
        place = values.indices * levels
        for edge in self.edges.T:
            place += values.data >= edge[values.indices]
        ones, (samples, columns) = np.ones(values.nnz, dtype=raw.dtype), values.shape
        level = csr_matrix((ones, place, values.indptr), shape=(samples, columns * levels))
        recorded = csr_matrix((ones, values.indices, values.indptr), shape=values.shape)
        return hstack([level, recorded], format="csr")


def _quantile_edges(raw: csr_matrix, quantiles: int) -> NDArray[np.float64]:
    """NumPy's default quantiles of each column's recorded values. No column may be empty."""
    by_column = raw.tocsc()
    ordered, filled = by_column.data, np.diff(by_column.indptr).astype(np.intp)
    for first, last in pairwise(by_column.indptr):
        ordered[first:last].sort()
    # Whole numbers keep an edge that falls on a value exactly on it.
    rank, remainder = np.divmod(np.outer(filled - 1, np.arange(1, quantiles)), quantiles)
    below = (np.cumsum(filled) - filled)[:, None] + rank
    low, high = ordered[np.stack([below, below + (remainder > 0)])].astype(np.float64)
    return np.asarray(low + (high - low) * remainder / quantiles)
