"""One shard of a group's raw features, as the feature jobs write it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.study.groups import Fill

Kind = Literal["value", "count", "flag"]


class Column(NamedTuple):
    feature: str
    """The user's own column or code."""
    detail: str
    """A statistic, an interval, both, a category, or nothing."""
    kind: Kind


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
class StepEntries:
    """Observed cells of sequences, one row a step. Samples that overlap share their steps."""

    length: int
    sample: NDArray[np.int32]
    last_row: NDArray[np.int32]
    """Each of those samples' newest step, in rising order. Its others are the rows just before."""
    row: NDArray[np.int32]
    column: NDArray[np.int32]
    value: NDArray[np.floating]


@dataclass(frozen=True)
class Entries:
    """Observed cells. An absent value is missing; an absent count or flag is zero."""

    columns: list[Column]
    sample: NDArray[np.int32]
    column: NDArray[np.int32]
    value: NDArray[np.floating]
    untimed: int = 0
    """Events that were ignored: they lack a time, though others with their code have one."""
    encoding: Encoding = field(default_factory=Encoding)
    steps: StepEntries | None = None
    """With steps, the columns are channels and each cell above is its latest observed step."""
