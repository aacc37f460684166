"""One shard of a group's raw features, as the feature jobs write it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["value", "count", "flag"]


class Column(NamedTuple):
    feature: str
    """The user's own column or code."""
    detail: str
    """A statistic, a category, or nothing."""
    kind: Kind


@dataclass(frozen=True)
class Entries:
    """Observed cells. An absent value is missing; an absent count or flag is zero."""

    columns: list[Column]
    sample: NDArray[np.int32]
    column: NDArray[np.int32]
    value: NDArray[np.floating]
    untimed: int = 0
    """Events that were ignored: they lack a time, though others with their code have one."""
