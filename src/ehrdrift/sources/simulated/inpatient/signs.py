"""Vitals and labs through a stay: the patient's own level, plus whatever episodes add to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import DAY, HOUR, MINUTE, Floats, Ints
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.inpatient.course import Course
from ehrdrift.sources.simulated.inpatient.episodes import Strain, by_strain
from ehrdrift.sources.simulated.inpatient.rounds import Rounds
from ehrdrift.sources.simulated.measurements import LABS, VITALS


class Sign(NamedTuple):
    """How a measure behaves in a stay, in standard deviations of its values on arrival."""

    at_rest: float
    noise: float
    response: Floats


SIGNS = {
    "heart_rate": Sign(-0.85, 0.35, by_strain(inflammation=1.3, shock=0.25, hypoxia=0.2)),
    "respiratory_rate": Sign(-0.7, 0.4, by_strain(inflammation=0.9, hypoxia=0.7)),
    "temperature": Sign(-0.4, 0.45, by_strain(inflammation=1.7)),
    "sbp": Sign(-0.1, 0.5, by_strain(shock=-1.3)),
    "dbp": Sign(0.0, 0.55, by_strain(shock=-1.3)),
    "spo2": Sign(0.3, 0.4, by_strain(hypoxia=-1.2)),
    "wbc": Sign(-0.3, 0.3, by_strain(inflammation=1.1)),
    "platelets": Sign(0.1, 0.2, by_strain(organ_failure=-1.7)),
    "bilirubin": Sign(-0.2, 0.25, by_strain(organ_failure=1.3)),
    "lactate": Sign(-0.4, 0.4, by_strain(shock=1.4)),
    "pao2": Sign(0.5, 0.6, by_strain(hypoxia=-1.0)),
}
# Treatment narrows the differences between patients that the emergency department sees.
SEVERITY_KEPT = 0.6
PERSONAL_SD = 0.3
MORNING = 5 * HOUR

MEASURES = {measure.name: measure for panel in (VITALS, LABS) for measure in panel.measures}


class Signs:
    def __init__(self, book: Codebook) -> None:
        self.codes = {
            measure.name: book.numbers[panel.prefix + measure.name]
            for panel in (VITALS, LABS)
            for measure in panel.measures
            if measure.name in (*SIGNS, "creatinine")
        }
        [self.map] = book.enter([("VITAL//map", "Mean arterial pressure")], VITALS.group, "mmHg")

    def record(self, course: Course, first_creatinine: Floats, rng: Generator) -> Iterator[Events]:
        vitals, daily = _vitals_rounds(course, rng), _mornings(course, rng)
        icu = course.icu
        gases = Rounds.every(12 * HOUR, icu.start + 20 * MINUTE, icu.end, rng)
        on_entry = Rounds.once(icu.start + 45 * MINUTE, course)
        work_ups = [
            Rounds.once(noticed + HOUR, course)
            for noticed in (course.infection, course.false_alarm)
        ]
        bloods = Rounds.join([daily, on_entry, *work_ups])
        liver = Rounds.join([daily.take(rng.random(len(daily)) < 0.3), on_entry, *work_ups])

        values = {}
        for rounds, names in (
            (vitals, ("heart_rate", "respiratory_rate", "temperature", "sbp", "dbp", "spo2")),
            (bloods, ("wbc", "platelets")),
            (liver, ("bilirubin",)),
            (Rounds.join([gases, *work_ups]), ("lactate",)),
            (gases, ("pao2",)),
        ):
            strain = course.strain(rounds.stay, rounds.time)
            for name in names:
                values[name] = _values(name, course, rounds.stay, strain, rng)
                yield rounds.events(course, self.codes[name], values[name])

        mean_pressure = ((values["sbp"] + 2 * values["dbp"]) / 3).round()
        monitored = icu.holds(vitals.stay, vitals.time)
        yield vitals.events(course, self.map, mean_pressure).take(monitored)
        creatinine = _creatinine(course, bloods, first_creatinine[bloods.stay], rng)
        yield bloods.events(course, self.codes["creatinine"], creatinine)


def _vitals_rounds(course: Course, rng: Generator) -> Rounds:
    stays, icu = course.stays, course.icu
    ward = Rounds.every(8 * HOUR, stays.admission + 6 * HOUR, stays.discharge, rng)
    settled = np.minimum(icu.start + 6 * HOUR, icu.end)
    return Rounds.join(
        [
            ward.take(~icu.holds(ward.stay, ward.time)),
            Rounds.every(HOUR, icu.start, settled, rng),
            Rounds.every(2 * HOUR, settled, icu.end, rng),
        ]
    )


def _mornings(course: Course, rng: Generator) -> Rounds:
    admission = course.stays.admission
    first = admission + (MORNING - admission) % DAY
    return Rounds.every(DAY, first, course.stays.discharge, rng)


def _values(name: str, course: Course, stay: Ints, strain: Floats, rng: Generator) -> Floats:
    measure, sign = MEASURES[name], SIGNS[name]
    severity = course.stays.severity[:, measure.system]
    own = rng.normal(sign.at_rest + SEVERITY_KEPT * measure.correlation * severity, PERSONAL_SD)
    return measure.reading(rng.normal(own[stay] + strain @ sign.response, sign.noise))


def _creatinine(course: Course, rounds: Rounds, first: Floats, rng: Generator) -> Floats:
    """KDIGO reads small differences, so this starts from the value on arrival and is steady."""
    days = (rounds.time - course.stays.admission[rounds.stay]) / DAY
    recovery = 0.1 * np.expm1(-days / 3)
    injury = course.strain(rounds.stay, rounds.time)[:, Strain.KIDNEY_INJURY]
    level = first * np.exp(recovery + 0.6 * injury)
    creatinine: Floats = level * rng.lognormal(0, 0.055 / np.sqrt(np.maximum(level, 1)))
    return creatinine.round(2)
