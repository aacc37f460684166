"""Cultures and antibiotics: for infections, for false alarms and as prophylaxis."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import happens, logistic
from ehrdrift.sources.simulated.clock import HOUR, MINUTE, NEVER, Ints
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.inpatient.course import Course
from ehrdrift.sources.simulated.inpatient.rounds import Rounds
from ehrdrift.sources.simulated.severity import System

SPECIMENS = ("blood", "urine", "sputum")
TREATMENTS = ("ceftriaxone", "piperacillin", "vancomycin", "meropenem")
PROPHYLAXIS = "cefazolin"
FALSE_ALARMS_TREATED = 0.08
ANTIBIOTIC_FIRST = 0.15


class InfectionCare:
    def __init__(self, book: Codebook) -> None:
        self.cultures = book.enter(
            (f"CULTURE//{specimen}", f"{specimen.capitalize()} culture taken")
            for specimen in SPECIMENS
        )
        *self.treatments, self.prophylaxis = book.enter(
            (f"ANTIBIOTIC//{drug}", f"{drug.capitalize()} started")
            for drug in (*TREATMENTS, PROPHYLAXIS)
        )

    def record(self, course: Course, rng: Generator) -> Iterator[Events]:
        yield from self._work_up(course, course.infection, 1.0, rng)
        yield from self._work_up(course, course.false_alarm, FALSE_ALARMS_TREATED, rng)

        stays = course.stays
        operated = happens(logistic(-3.2 + 1.2 * stays.severity[:, System.SURGICAL]), rng)
        incision = stays.admission + rng.integers(HOUR, 12 * HOUR, len(stays))
        doses = Rounds.once(np.where(operated, incision, NEVER), course)
        yield doses.events(course, self.prophylaxis)

    def _work_up(
        self, course: Course, noticed: Ints, share_treated: float, rng: Generator
    ) -> Iterator[Events]:
        count = len(noticed)
        treated = rng.random(count) < share_treated
        antibiotic_first = rng.random(count) < ANTIBIOTIC_FIRST
        later = noticed + rng.integers(10 * MINUTE, 2 * HOUR, count)
        cultures = Rounds.once(np.where(antibiotic_first, later, noticed), course)
        yield cultures.events(course, rng.choice(self.cultures, len(cultures)))
        first_dose = np.select([~treated, antibiotic_first], [NEVER, noticed], later)
        doses = Rounds.once(first_dose, course)
        yield doses.events(course, rng.choice(self.treatments, len(doses)))
