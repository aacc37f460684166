"""Hidden illness: one column a system, each roughly standard normal, and what it leads to."""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import Floats


class System(IntEnum):
    CIRCULATION = 0
    BREATHING = 1
    INFECTION = 2
    KIDNEY = 3
    LIVER = 4
    # No measurement reflects the rest, so each leaves a family of codes some signal of its own.
    COMORBIDITY = 5  # diagnoses
    FRAILTY = 6  # medications
    SURGICAL = 7  # procedures
    CONCERN = 8  # lab orders


def by_system(**values: float) -> Floats:
    row = np.zeros(len(System))
    row[[System[name.upper()] for name in values]] = list(values.values())
    return row


# The share of each system's variance that stays with the patient from one stay to the next.
CHRONIC_SHARE = by_system(
    circulation=0.2,
    breathing=0.3,
    infection=0.1,
    kidney=0.5,
    liver=0.4,
    comorbidity=1.0,
    frailty=0.7,
    surgical=0.1,
    concern=0.1,
)
CORRELATION = 0.25

DEATH = by_system(
    circulation=0.3,
    breathing=0.25,
    infection=0.15,
    kidney=0.4,
    liver=0.1,
    comorbidity=1.3,
    frailty=0.2,
    surgical=0.1,
    concern=0.25,
)
LOG_LENGTH = by_system(
    circulation=0.04,
    breathing=0.05,
    infection=0.05,
    kidney=0.1,
    liver=0.02,
    comorbidity=0.37,
    frailty=0.08,
    surgical=0.1,
    concern=0.08,
)
READMISSION = by_system(
    circulation=0.1,
    breathing=0.1,
    kidney=0.25,
    comorbidity=0.9,
    frailty=0.4,
    surgical=0.1,
    concern=0.15,
)


def _correlated(count: int, rng: Generator) -> Floats:
    shared = rng.standard_normal((count, 1))
    own = rng.standard_normal((count, len(System)))
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own


def chronic_part(age_score: Floats, rng: Generator) -> Floats:
    of_age = 0.25
    of_chance = np.sqrt(1 - of_age**2) * _correlated(len(age_score), rng)
    return np.sqrt(CHRONIC_SHARE) * (of_age * age_score[:, None] + of_chance)


def acute_part(count: int, shift: float, rng: Generator) -> Floats:
    return np.sqrt(1 - CHRONIC_SHARE) * (_correlated(count, rng) + shift)
