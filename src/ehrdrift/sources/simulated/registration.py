"""Births, sexes, sites, admissions, discharges and deaths."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import happens, logistic
from ehrdrift.sources.simulated.charts import Block
from ehrdrift.sources.simulated.clock import NEVER, STATIC, Ints
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.population import Patients
from ehrdrift.sources.simulated.severity import System


class Demographics:
    def __init__(self, book: Codebook) -> None:
        self.birth, self.female, self.male = book.enter(
            [("MEDS_BIRTH", "Birth"), ("GENDER//F", "Female"), ("GENDER//M", "Male")],
            "demographics",
        )

    def of(self, patients: Patients, patient: Ints) -> Iterator[Events]:
        sex = np.where(patients.male[patient], self.male, self.female)
        yield Events.of(patient, np.full(len(patient), STATIC), sex)
        yield Events.of(patient, patients.birth[patient], np.full(len(patient), self.birth))


class Sites:
    """Each patient belongs to one site, by chance alone. Site n is 1/n the size of the first."""

    def __init__(self, count: int, book: Codebook) -> None:
        numbers = np.arange(1, count + 1)
        self.codes = book.enter((f"SITE//{number}", f"Site {number}") for number in numbers)
        self.shares = (1 / numbers) / (1 / numbers).sum()

    def of(self, patients: Patients, patient: Ints, rng: Generator) -> Events:
        site = rng.choice(self.codes, len(patients), p=self.shares)
        return Events.of(patient, np.full(len(patient), STATIC), site[patient])


class Registration:
    def __init__(self, book: Codebook) -> None:
        self.emergency, self.urgent, self.home, self.facility, self.died, self.death = book.enter(
            [
                ("HOSPITAL_ADMISSION//EMERGENCY", "Emergency admission"),
                ("HOSPITAL_ADMISSION//URGENT", "Urgent admission"),
                ("HOSPITAL_DISCHARGE//HOME", "Discharged home"),
                ("HOSPITAL_DISCHARGE//FACILITY", "Discharged to a care facility"),
                ("HOSPITAL_DISCHARGE//DIED", "Died in hospital"),
                ("MEDS_DEATH", "Death"),
            ]
        )

    def record(self, block: Block, rng: Generator) -> Iterator[Events]:
        stays = block.stays
        pressing = happens(logistic(1 + stays.severity[:, System.CONCERN]), rng)
        kind = np.where(pressing, self.emergency, self.urgent)
        yield Events.of(stays.patient, stays.admission, kind)

        needs_care = happens(logistic(-1.8 + stays.severity[:, System.FRAILTY]), rng)
        destination = np.select([stays.died, needs_care], [self.died, self.facility], self.home)
        yield Events.of(stays.patient, stays.discharge, destination)

        last = stays.take(stays.death != NEVER)
        yield Events.of(last.patient, last.death, np.full(len(last), self.death))
