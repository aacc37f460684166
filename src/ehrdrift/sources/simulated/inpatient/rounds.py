"""The moments in a stay at which something is charted."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import Floats, Ints
from ehrdrift.sources.simulated.columns import Columns
from ehrdrift.sources.simulated.events import Events
from ehrdrift.sources.simulated.inpatient.course import Course


@dataclass(frozen=True)
class Rounds(Columns):
    stay: Ints
    time: Ints

    @classmethod
    def once(cls, time: Ints, course: Course) -> "Rounds":
        """At each stay's entry of `time`, unless the stay is over by then."""
        stay = np.flatnonzero(time <= course.stays.discharge)
        return cls(stay, time[stay])

    @classmethod
    def every(cls, interval: int, start: Ints, end: Ints, rng: Generator) -> "Rounds":
        """From each stay's `start` until its `end`, each round up to an eighth of a turn late."""
        count = np.maximum(0, -((start - end) // interval))
        stay = np.repeat(np.arange(len(start)), count)
        turn = np.arange(len(stay)) - (count.cumsum() - count)[stay]
        time = start[stay] + turn * interval + rng.integers(1, interval // 8, len(stay))
        return cls(stay, time).take(time < end[stay])

    def events(self, course: Course, code: int | Ints, value: Floats | None = None) -> Events:
        codes = np.broadcast_to(code, len(self))
        return Events.of(course.stays.patient[self.stay], self.time, codes, value)
