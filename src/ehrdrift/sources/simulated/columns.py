"""A table held as one array a field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ehrdrift.sources.simulated.clock import Flags, Ints


@dataclass(frozen=True)
class Columns:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Ints | Flags) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = vars(parts[0])
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in names})
