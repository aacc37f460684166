"""What every kind of record is made from, and the interface that each kind implements."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import Ints, Span
from ehrdrift.sources.simulated.contacts import Contacts, Place
from ehrdrift.sources.simulated.events import Events
from ehrdrift.sources.simulated.population import Patients, Stays


@dataclass(frozen=True)
class Block:
    """The hidden truth about the patients of one file."""

    patients: Patients
    stays: Stays
    contacts: dict[Place, Contacts]

    def seen_in(self, span: Span) -> Ints:
        """The patients with any contact in the span."""
        seen = np.zeros(len(self.patients), dtype=bool)
        for contacts in self.contacts.values():
            seen[contacts.patient[span.holds(contacts.start) | span.holds(contacts.end)]] = True
        return np.flatnonzero(seen)


class Chart(Protocol):
    """One kind of record. It enters its codes in the codebook when it is made."""

    def record(self, block: Block, rng: Generator) -> Iterator[Events]: ...
