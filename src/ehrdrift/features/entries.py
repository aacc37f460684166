"""One shard of a group's raw features, as the feature jobs write it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.study.groups import Fill

Kind = Literal["value", "count", "flag"]


class Column(NamedTuple):
    feature: str
    """The user's own column or code."""
    detail: str
    """A statistic, an interval, both, a category, or nothing."""
    kind: Kind


def column_order(columns: Sequence[Column]) -> list[int]:
    """Models see columns in one order, however a table or a query happens to give them."""
    return sorted(range(len(columns)), key=lambda i: (columns[i].feature.lower(), columns[i]))


@dataclass(frozen=True)
class Encoding:
    """What a group asks of its encoders. It holds nothing that is learnt from the data."""

    min_patients: int | None = None
    top_codes: int | None = None
    quantiles: int | None = None
    cuts: dict[int, tuple[float, ...]] = field(default_factory=dict)
    """By the index of the column."""
    fill: Fill = "forward"


@dataclass(frozen=True)
class Steps:
    """Every sample's sequence: the `length` rows of `matrix` from its `first_row`, oldest first.

    Samples that overlap share their steps.
    """

    length: int
    first_row: NDArray[np.intp]
    matrix: csr_matrix


@dataclass(frozen=True)
class Entries:
    """Observed cells. An absent value is missing; an absent count or flag is zero."""

    columns: list[Column]
    matrix: csr_matrix
    """A run of the cohort's samples, by columns."""
    untimed: int = 0
    """Events that were ignored: they lack a time, though others with their code have one."""
    encoding: Encoding = field(default_factory=Encoding)
    steps: Steps | None = None
    """With steps, the columns are channels and each cell above is its latest observed step."""
