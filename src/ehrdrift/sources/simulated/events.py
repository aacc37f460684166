"""Recorded events, with codes held as numbers until they are written."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ehrdrift.sources.simulated.clock import NEVER, Floats, Ints
from ehrdrift.sources.simulated.columns import Columns


@dataclass(frozen=True)
class Events(Columns):
    patient: Ints
    time: Ints
    code: Ints
    value: NDArray[np.float32]
    scale: NDArray[np.float32]
    """What a change of unit has multiplied the value by."""
    end: Ints
    """Of an infusion; NEVER for anything else."""

    @classmethod
    def of(cls, patient: Ints, time: Ints, code: Ints, value: Floats | None = None) -> "Events":
        count = len(patient)
        numbers = np.full(count, np.nan) if value is None else value
        return cls(
            patient,
            time,
            code,
            numbers.astype(np.float32),
            np.ones(count, np.float32),
            np.full(count, NEVER),
        )


class Codebook:
    """Every code that the hospital can record, numbered in the order of entry."""

    def __init__(self) -> None:
        self.codes: list[str] = []
        self.descriptions: list[str] = []
        self.groups: list[str | None] = []
        self.units: list[str | None] = []
        self.numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.codes)

    def enter(
        self,
        described: Iterable[tuple[str, str]],
        group: str | None = None,
        unit: str | None = None,
    ) -> Ints:
        """Number each (code, description) of a feature group; a known code keeps its number."""
        numbers = []
        for code, description in described:
            if code not in self.numbers:
                self.numbers[code] = len(self)
                self.codes.append(code)
                self.descriptions.append(description)
                self.groups.append(group)
                self.units.append(unit)
            numbers.append(self.numbers[code])
        return np.array(numbers, dtype=np.int64)

    def in_group(self, group: str) -> Ints:
        return np.flatnonzero([own == group for own in self.groups])
