"""Simulated time: whole seconds since 1970, in half-open spans."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 1461 * DAY // 4

# Before and after every real time, so that comparisons need no special case.
STATIC = -(2**38)
NEVER = 2**38


@dataclass(frozen=True)
class Span:
    start: int
    end: int

    @classmethod
    def between(cls, first: date, until: date) -> "Span":
        epoch = date(1970, 1, 1)
        return cls((first - epoch).days * DAY, (until - epoch).days * DAY)

    @property
    def years(self) -> float:
        return (self.end - self.start) / YEAR

    def holds(self, time: Ints) -> Flags:
        return (self.start <= time) & (time < self.end)


def whole(seconds: Floats) -> Ints:
    return seconds.astype(np.int64)


def in_order(patient: Ints, time: Ints) -> Ints:
    """One key that orders by patient and then time, which sorts several times as fast as two."""
    return patient * (NEVER - STATIC) + time


def off_midnight(time: Ints) -> Ints:
    """Readers take midnight for a date without a time."""
    moved: Ints = time + (time % DAY == 0)
    return moved
