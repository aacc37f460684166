"""The occasions on which something is recorded, and how ill the patient is at each."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import poisson_rows
from ehrdrift.sources.simulated.clock import DAY, HOUR, MINUTE, YEAR, Floats, Ints, whole
from ehrdrift.sources.simulated.columns import Columns
from ehrdrift.sources.simulated.population import Patients, Stays

CLINIC_HISTORY = YEAR
CLINIC_VISITS_A_YEAR = 5.0
WARD_ROUNDS_A_DAY = 0.35


class Place(Enum):
    CLINIC = auto()
    EMERGENCY = auto()
    WARD = auto()
    DISCHARGE = auto()


@dataclass(frozen=True)
class Contacts(Columns):
    patient: Ints
    start: Ints
    end: Ints
    severity: Floats

    def moments(self, rows: Ints, rng: Generator) -> Ints:
        """A time within each of the given contacts."""
        return rng.integers(self.start[rows], self.end[rows], endpoint=True)


def draw_contacts(patients: Patients, stays: Stays, rng: Generator) -> dict[Place, Contacts]:
    return {
        Place.CLINIC: _clinic_visits(patients, stays, rng),
        Place.EMERGENCY: Contacts(
            stays.patient, stays.arrival, stays.admission - 10 * MINUTE, stays.severity
        ),
        Place.WARD: _ward_rounds(patients, stays, rng),
        Place.DISCHARGE: Contacts(stays.patient, stays.discharge, stays.discharge, stays.severity),
    }


def _clinic_visits(patients: Patients, stays: Stays, rng: Generator) -> Contacts:
    earliest = np.maximum(stays.previous_discharge + HOUR, stays.admission - CLINIC_HISTORY)
    latest = stays.arrival - 2 * HOUR
    stay = poisson_rows(CLINIC_VISITS_A_YEAR * (latest - earliest) / YEAR, rng)
    start = rng.integers(earliest[stay], latest[stay])
    patient = stays.patient[stay]
    return Contacts(patient, start, start + 30 * MINUTE, patients.chronic[patient])


def _ward_rounds(patients: Patients, stays: Stays, rng: Generator) -> Contacts:
    length = stays.discharge - stays.admission
    stay = poisson_rows(WARD_ROUNDS_A_DAY * length / DAY, rng)
    progress = rng.random(len(stay))
    start = stays.admission[stay] + HOUR + whole(progress * (length[stay] - 3 * HOUR))
    patient = stays.patient[stay]
    # Survivors return to their chronic state; the dying get worse in every system.
    on_arrival = stays.severity[stay]
    at_the_end = np.where(stays.died[stay, None], on_arrival + 1, patients.chronic[patient])
    severity = on_arrival + progress[:, None] * (at_the_end - on_arrival)
    return Contacts(patient, start, start + HOUR, severity)
