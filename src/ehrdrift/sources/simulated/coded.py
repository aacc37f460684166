"""Diagnoses, drugs, procedures and lab orders: a few telling markers and a long tail."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import happens, logistic, poisson_rows
from ehrdrift.sources.simulated.charts import Block
from ehrdrift.sources.simulated.clock import Ints
from ehrdrift.sources.simulated.contacts import Contacts, Place
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.severity import System


@dataclass(frozen=True)
class Family:
    group: str
    prefix: str
    noun: str
    vocabulary_share: float
    markers: dict[System, int]
    """How many common codes follow each system closely. Their number never changes, so the
    strength of the signal does not depend on the size of the vocabulary."""
    marker_slope: float
    thoroughness: dict[Place, float]
    """The chance, in each place, that a marker which applies is recorded."""
    tail_events: float
    """How many of the other codes a fully thorough contact records."""


DIAGNOSES = Family(
    group="diagnoses",
    prefix="DIAGNOSIS//ICD//9//",
    noun="Diagnosis",
    vocabulary_share=0.5,
    markers={System.COMORBIDITY: 8, System.CIRCULATION: 1, System.BREATHING: 1, System.LIVER: 1},
    marker_slope=2.2,
    thoroughness={Place.CLINIC: 0.7, Place.DISCHARGE: 1.0},
    tail_events=3.0,
)
MEDICATIONS = Family(
    group="medications",
    prefix="MEDICATION//",
    noun="Drug",
    vocabulary_share=0.25,
    markers={System.FRAILTY: 6, System.INFECTION: 2, System.CIRCULATION: 2, System.BREATHING: 2},
    marker_slope=1.7,
    thoroughness={Place.CLINIC: 0.08, Place.EMERGENCY: 1.0, Place.WARD: 0.3},
    tail_events=3.0,
)
PROCEDURES = Family(
    group="procedures",
    prefix="PROCEDURE//",
    noun="Procedure",
    vocabulary_share=0.15,
    markers={System.SURGICAL: 5, System.BREATHING: 2, System.CIRCULATION: 1},
    marker_slope=1.7,
    thoroughness={Place.CLINIC: 0.03, Place.EMERGENCY: 1.0, Place.WARD: 0.2},
    tail_events=2.0,
)
LAB_ORDERS = Family(
    group="lab_orders",
    prefix="LAB_ORDER//",
    noun="Lab order",
    vocabulary_share=0.1,
    markers={System.CONCERN: 6, System.INFECTION: 2, System.CIRCULATION: 1, System.LIVER: 1},
    marker_slope=1.7,
    thoroughness={Place.CLINIC: 0.05, Place.EMERGENCY: 1.0, Place.WARD: 0.2},
    tail_events=2.0,
)

TAIL_SLOPE = 0.25
# Zipf's law, flattened at the head so that no tail code is as common as a marker.
TAIL_OFFSET = 10


def marker_codes(family: Family) -> list[str]:
    return [_code(family, index) for index in range(sum(family.markers.values()))]


def _code(family: Family, index: int) -> str:
    return f"{family.prefix}{index + 1:04d}"


class CodedEvents:
    def __init__(self, family: Family, vocabulary: int, book: Codebook) -> None:
        self.family = family
        self.systems = np.array(list(family.markers))
        self.marker_system = np.repeat(self.systems, list(family.markers.values()))
        # A system's markers run from common to rare, so that together they grade its severity.
        self.marker_odds = np.concatenate(
            [np.linspace(-1.5, -3.5, count) for count in family.markers.values()]
        )

        markers = len(self.marker_system)
        ranks = round((vocabulary * family.vocabulary_share - markers) / len(self.systems))
        weights = 1 / (np.arange(ranks) + TAIL_OFFSET)
        self.rank_chance = weights / weights.sum()

        code_system = np.concatenate([self.marker_system, np.tile(self.systems, ranks)])
        codes = book.enter(
            (
                (_code(family, index), f"{family.noun} {index + 1} ({System(system).name.lower()})")
                for index, system in enumerate(code_system)
            ),
            family.group,
        )
        self.markers = codes[:markers]
        self.tail = codes[markers:].reshape(ranks, len(self.systems))

    def record(self, block: Block, rng: Generator) -> Iterator[Events]:
        for place, thoroughness in self.family.thoroughness.items():
            contacts = block.contacts[place]
            for draw in (self._draw_markers, self._draw_tail):
                rows, code = draw(contacts, thoroughness, rng)
                yield Events.of(contacts.patient[rows], contacts.moments(rows, rng), code)

    def _draw_markers(
        self, contacts: Contacts, thoroughness: float, rng: Generator
    ) -> tuple[Ints, Ints]:
        severity = contacts.severity[:, self.marker_system]
        applies = logistic(self.marker_odds + self.family.marker_slope * severity)
        rows, marker = np.nonzero(happens(thoroughness * applies, rng))
        return rows, self.markers[marker]

    def _draw_tail(
        self, contacts: Contacts, thoroughness: float, rng: Generator
    ) -> tuple[Ints, Ints]:
        a_system = thoroughness * self.family.tail_events / len(self.systems)
        expected = a_system * np.exp(TAIL_SLOPE * contacts.severity[:, self.systems])
        rows, system = np.divmod(poisson_rows(expected.ravel(), rng), len(self.systems))
        rank = rng.choice(len(self.rank_chance), len(rows), p=self.rank_chance)
        return rows, self.tail[rank, system]
