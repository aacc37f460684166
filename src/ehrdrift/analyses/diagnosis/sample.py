"""The rows that are screened, with every group's raw columns side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix, hstack

from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.cohorts.periods import Period
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Column
from ehrdrift.stats.metric import Floats

MOST_ROWS, MOST_CELLS = 300_000, 12_000_000
TRAINING_SHARE = 0.25  # of those, at the least


class Feature(NamedTuple):
    group: str
    name: str
    columns: list[int]
    is_code: bool
    """Its absence means that it did not happen, not that it is missing."""


@dataclass(frozen=True, eq=False)
class Sample:
    cohort: Cohort
    rows: Index
    matrix: csc_matrix
    columns: list[Column]
    features: list[Feature]
    groups: list[str]

    @classmethod
    def draw(cls, cohort: Cohort, blocks: Mapping[str, Block]) -> Self:
        cells = sum(block.matrix.nnz for block in blocks.values())
        rows = _thinned(cohort, min(MOST_ROWS, MOST_CELLS * len(cohort.period) // max(cells, 1)))
        named = [(group, column) for group, block in blocks.items() for column in block.columns]
        places: dict[tuple[str, str], list[int]] = {}
        for place, (group, column) in enumerate(named):
            places.setdefault((group, column.feature), []).append(place)
        columns = [column for _, column in named]
        features = [
            Feature(*key, own, all(is_occurrence(columns[place]) for place in own))
            for key, own in places.items()
        ]
        matrix = hstack([block.matrix[rows] for block in blocks.values()], format="csr").tocsc()
        return cls(cohort, rows, matrix, columns, features, list(blocks))

    @cached_property
    def step(self) -> Index:
        """0 for the whole training window, and then 1, 2 and so on for the later periods."""
        later = self.cohort.period[self.rows].astype(np.intp) - len(self.cohort.training)
        return np.maximum(later + 1, 0)

    @cached_property
    def places(self) -> Index:
        return np.arange(len(self.rows))

    @cached_property
    def unit(self) -> Index:
        return np.unique(self.cohort.unit[self.rows], return_inverse=True)[1]

    @cached_property
    def patient(self) -> Index:
        return np.unique(self.cohort.patient[self.rows], return_inverse=True)[1]

    @cached_property
    def label(self) -> NDArray[np.float32]:
        return self.cohort.label[self.rows]

    @property
    def steps(self) -> int:
        return 1 + len(self.cohort.later)

    def span(self, steps: range) -> slice:
        return slice(*np.searchsorted(self.step, (steps.start, steps.stop)).tolist())

    @cached_property
    def training(self) -> slice:
        return self.span(range(1))

    def period(self, step: int) -> Period:
        return self.cohort.periods[self.cohort.later[step - 1]]

    def cells(self, column: int, span: slice = slice(None)) -> tuple[Index, Floats]:
        """The rows that have this column, and their values."""
        own = slice(*self.matrix.indptr[column : column + 2])
        rows, values = self.matrix.indices[own], self.matrix.data[own]
        within = slice(*rows.searchsorted(span.indices(len(self.rows))[:2]))
        return rows[within], values[within].astype(np.float64)

    def holds(self, columns: Iterable[int]) -> NDArray[np.bool_]:
        held = np.zeros(len(self.rows), dtype=bool)
        for column in columns:
            held[self.cells(column)[0]] = True
        return held

    def holders(self, columns: list[int]) -> Index:
        alone = len(columns) == 1
        return self.cells(columns[0])[0] if alone else np.flatnonzero(self.holds(columns))

    def patients(self, rows: Index) -> int:
        patients = np.sort(self.patient[rows])
        return int(np.count_nonzero(patients[1:] != patients[:-1])) + bool(len(rows))


def is_occurrence(column: Column) -> bool:
    """A flag's detail is a category of a table's column, unless it is an interval."""
    plain = not column.detail or ".." in column.detail
    return column.kind == "count" or (column.kind == "flag" and plain)


def is_category(column: Column) -> bool:
    return column.kind == "flag" and not is_occurrence(column)


def _thinned(cohort: Cohort, most: int) -> Index:
    """Evenly within the training window and within each later period."""
    if len(cohort.period) <= most:
        return np.arange(len(cohort.period))
    step = np.maximum(cohort.period - len(cohort.training) + 1, 0)
    sizes = np.bincount(step)
    allowed = np.full(len(sizes), most * (1 - TRAINING_SHARE) / (len(sizes) - 1))
    allowed[0] = most - np.minimum(allowed, sizes)[1:].sum()
    return np.flatnonzero(cohort.chance <= (allowed / np.maximum(sizes, 1))[step])
