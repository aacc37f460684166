"""What a cohort is described by, as arrays with one element a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ehrdrift.analyses.attributes import MISSING, one_spelling
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Index

MOST_NUMERIC_LEVELS = 10  # a number with no more distinct values than this is a code


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    levels: list[str]
    codes: Index
    """Each row's place in `levels`, or one past the last where the row holds a number."""
    numbers: NDArray[np.float64] | None = None

    @classmethod
    def of_levels(cls, name: str, values: pd.Series) -> Self:
        codes, levels = pd.factorize(one_spelling(values).astype("str").fillna(MISSING), sort=True)
        return cls(name, list(levels), codes)

    @classmethod
    def of_values(cls, name: str, values: pd.Series) -> Self:
        """Numbers if most are, with levels for the rest; otherwise levels alone."""
        places, spellings = pd.factorize(values, use_na_sentinel=False)
        numbers = pd.to_numeric(pd.Series(spellings), errors="coerce").to_numpy(float)[places]
        is_number = ~np.isnan(numbers)
        few = len(pd.unique(numbers[is_number])) <= MOST_NUMERIC_LEVELS
        if few or 2 * is_number.sum() < values.count():
            return cls.of_levels(name, values)
        rest = cls.of_levels(name, values[~is_number])
        codes = np.full(len(values), len(rest.levels))
        codes[~is_number] = rest.codes
        return cls(name, rest.levels, codes, numbers)

    @classmethod
    def of_labels(cls, label: NDArray[np.floating[Any]]) -> Self:
        unknown = np.isnan(label)
        levels = ["yes", "no", "unknown"] if unknown.any() else ["yes", "no"]
        return cls("Outcome", levels, np.where(unknown, 2, label == 0))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Levels that get the same name become one."""
        places, levels = pd.factorize(pd.Index([names.get(own, own) for own in self.levels]))
        codes = np.append(places, len(levels))[self.codes]
        return type(self)(self.name, list(levels), codes, self.numbers)

    def take(self, rows: Index) -> Self:
        numbers = None if self.numbers is None else self.numbers[rows]
        return type(self)(self.name, self.levels, self.codes[rows], numbers)


def count_distinct(cell: Index, member: Index, cells: int = 0) -> Index:
    """The distinct members, such as patients, of each cell. Both are numbered from 0."""
    span = member.max(initial=0) + 1
    return np.bincount(distinct(cell * span + member) // span, minlength=cells)
