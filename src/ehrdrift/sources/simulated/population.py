"""Patients and their stays: what really happens, before anything is recorded."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated import severity
from ehrdrift.sources.simulated.chance import happens, logistic
from ehrdrift.sources.simulated.clock import (
    DAY,
    HOUR,
    NEVER,
    YEAR,
    Flags,
    Floats,
    Ints,
    Span,
    whole,
)
from ehrdrift.sources.simulated.columns import Columns

# No stay begins later than this after a patient's first. With first stays spread evenly from at
# least this long before the records begin, every recorded year has the same mix of patients.
FOLLOW_UP = 3 * YEAR
READMISSION_WINDOW = 30 * DAY


@dataclass(frozen=True)
class Intake:
    """A steady flow of new patients."""

    name: str
    first_admissions: Span
    stays_per_year: float
    acute_shift: float = 0.0
    return_chance: float = 0.3
    """Of a later stay that is too late to count as a readmission."""


@dataclass(frozen=True)
class Patients(Columns):
    birth: Ints
    male: Flags
    first_admission: Ints
    chronic: Floats


@dataclass(frozen=True)
class Stays(Columns):
    patient: Ints
    previous_discharge: Ints
    arrival: Ints
    admission: Ints
    discharge: Ints
    death: Ints
    """In this stay or after it; NEVER for a patient who survives."""
    severity: Floats

    @property
    def died(self) -> Flags:
        return self.death == self.discharge


def _age_score(age: Floats) -> Floats:
    return (age - 62) / 16


def draw_patients(count: int, intake: Intake, rng: Generator) -> Patients:
    span = intake.first_admissions
    first_admission = rng.integers(span.start, span.end, count)
    age = 19 + 76 * rng.beta(2.6, 2.0, count)
    return Patients(
        birth=(first_admission - whole(age * YEAR)) // DAY * DAY,
        male=rng.random(count) < 0.5,
        first_admission=first_admission,
        chronic=severity.chronic_part(_age_score(age), rng),
    )


def draw_stays(patients: Patients, intake: Intake, rng: Generator) -> Stays:
    """Everyone's first stay, then the second of those who come back, and so on."""
    patient = np.arange(len(patients))
    admission = patients.first_admission
    previous_discharge = np.full(len(patients), -NEVER)
    rounds = []
    while True:
        stays = _admit(patients, patient, admission, previous_discharge, intake, rng)
        rounds.append(stays)
        admission = _next_admission(patients, stays, intake, rng)
        back = admission < patients.first_admission[patient] + FOLLOW_UP
        if not back.any():
            return Stays.join(rounds)
        patient, admission = patient[back], admission[back]
        previous_discharge = stays.discharge[back]


def _demographic_risk(patients: Patients, patient: Ints, time: Ints) -> Floats:
    age = (time - patients.birth[patient]) / YEAR
    return _age_score(age) + 0.4 * (patients.male[patient] - 0.5)


def _admit(
    patients: Patients,
    patient: Ints,
    admission: Ints,
    previous_discharge: Ints,
    intake: Intake,
    rng: Generator,
) -> Stays:
    count = len(patient)
    illness = patients.chronic[patient] + severity.acute_part(count, intake.acute_shift, rng)
    demographic = _demographic_risk(patients, patient, admission)

    log_days = (
        1.27 + illness @ severity.LOG_LENGTH + 0.08 * demographic + rng.normal(0, 0.62, count)
    )
    discharge = admission + whole(np.clip(np.exp(log_days), 0.3, 120) * DAY)

    death_odds = -4.83 + illness @ severity.DEATH + 0.35 * demographic
    death_at_home = discharge + DAY + whole(rng.exponential(90 * DAY, count))
    death = np.select(
        [happens(logistic(death_odds), rng), happens(logistic(death_odds - 0.3), rng)],
        [discharge, death_at_home],
        NEVER,
    )
    return Stays(
        patient=patient,
        previous_discharge=previous_discharge,
        arrival=admission - rng.integers(2 * HOUR, 9 * HOUR, count),
        admission=admission,
        discharge=discharge,
        death=death,
        severity=illness,
    )


def _next_admission(patients: Patients, stays: Stays, intake: Intake, rng: Generator) -> Ints:
    count = len(stays)
    demographic = _demographic_risk(patients, stays.patient, stays.admission)
    readmission_odds = -2.2 + stays.severity @ severity.READMISSION + 0.1 * demographic
    soon = DAY + whole(rng.beta(1, 1.5, count) * (READMISSION_WINDOW - DAY))
    later = READMISSION_WINDOW + DAY + whole(rng.exponential(YEAR, count))
    return np.select(
        [
            stays.death != NEVER,
            happens(logistic(readmission_odds), rng),
            rng.random(count) < intake.return_chance,
        ],
        [NEVER, stays.discharge + soon, stays.discharge + later],
        NEVER,
    )


def patients_needed(intake: Intake, rng: Generator) -> int:
    """How many patients give the intake's stays a year, going by a trial population."""
    trial = draw_patients(10_000, intake, rng)
    stays_each = len(draw_stays(trial, intake, rng)) / len(trial)
    return max(1, round(intake.stays_per_year * intake.first_admissions.years / stays_each))
