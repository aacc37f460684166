"""Adds the hour-by-hour record of each stay to the rest of a block's events."""

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import stream
from ehrdrift.sources.simulated.charts import Block
from ehrdrift.sources.simulated.clock import MINUTE, YEAR, Flags, Floats, in_order
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.inpatient.course import draw_course
from ehrdrift.sources.simulated.inpatient.infection_care import InfectionCare
from ehrdrift.sources.simulated.inpatient.intensive_care import IntensiveCare
from ehrdrift.sources.simulated.inpatient.signs import Signs
from ehrdrift.sources.simulated.population import Stays
from ehrdrift.sources.simulated.severity import System


class InpatientDetail:
    def __init__(self, book: Codebook) -> None:
        self.signs = Signs(book)
        self.intensive_care = IntensiveCare(book)
        self.infection_care = InfectionCare(book)
        self.obstetrics, self.surgery, self.medicine = book.enter(
            (f"SERVICE//{name.upper()}", f"Under the care of {name}")
            for name in ("obstetrics", "surgery", "medicine")
        )

    def add_to(self, events: Events, block: Block, *seeds: object) -> Events:
        stays = block.stays
        course = draw_course(stays, stream(*seeds, "course"))
        creatinine = _on_arrival(events.take(events.code == self.signs.codes["creatinine"]), stays)
        # The ward rounds' own values know nothing of the course, and would contradict it.
        superseded = np.isin(events.code, list(self.signs.codes.values())) & _within(events, stays)
        return Events.join(
            [
                self._services(block, stream(*seeds, "services")),
                *self.signs.record(course, creatinine, stream(*seeds, "signs")),
                *self.intensive_care.record(course, stream(*seeds, "intensive care")),
                *self.infection_care.record(course, stream(*seeds, "infection care")),
                # Last, so that a death still follows the other events of its instant.
                events.take(~superseded),
            ]
        )

    def _services(self, block: Block, rng: Generator) -> Events:
        stays, patients = block.stays, block.patients
        young = stays.admission - patients.birth[stays.patient] < 45 * YEAR
        obstetric = young & ~patients.male[stays.patient] & (rng.random(len(stays)) < 0.3)
        surgical = stays.severity[:, System.SURGICAL] > 0.6
        service = np.select([obstetric, surgical], [self.obstetrics, self.surgery], self.medicine)
        return Events.of(stays.patient, stays.admission + MINUTE, service)


def _on_arrival(results: Events, stays: Stays) -> Floats:
    """The last value before each admission, of a test that every arrival has."""
    keys = in_order(results.patient, results.time)
    order = np.argsort(keys)
    last = np.searchsorted(keys[order], in_order(stays.patient, stays.admission)) - 1
    return results.value[order[last]].astype(np.float64)


def _within(events: Events, stays: Stays) -> Flags:
    keys = in_order(events.patient, events.time)
    begun, ended = (
        np.searchsorted(np.sort(in_order(stays.patient, time)), keys)
        for time in (stays.admission, stays.discharge)
    )
    return begun > ended
