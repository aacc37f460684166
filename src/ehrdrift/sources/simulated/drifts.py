"""Drifts in how things are recorded. They edit finished events, and so change no illness."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.charts import Block
from ehrdrift.sources.simulated.clock import Flags, Ints, Span
from ehrdrift.sources.simulated.coded import DIAGNOSES, LAB_ORDERS, MEDICATIONS, marker_codes
from ehrdrift.sources.simulated.contacts import Place
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.measurements import LABS
from ehrdrift.study.simulation import (
    CodingSwitch,
    FeedOutage,
    FormularyChange,
    OrderSetChange,
    UnitChange,
)

RecordingDrift = CodingSwitch | FormularyChange | OrderSetChange | UnitChange | FeedOutage


@dataclass(frozen=True)
class Edit(ABC):
    span: Span
    group: str
    codes: Ints
    """Ascending."""

    def hits(self, events: Events) -> Flags:
        return self.span.holds(events.time) & np.isin(events.code, self.codes)

    def truth(self, book: Codebook) -> dict[str, object]:
        return {"group": self.group, "codes": [book.codes[code] for code in self.codes]}

    @abstractmethod
    def apply(self, events: Events, block: Block) -> Events: ...


@dataclass(frozen=True)
class Recode(Edit):
    successors: Ints

    def truth(self, book: Codebook) -> dict[str, object]:
        return super().truth(book) | {"new_codes": [book.codes[code] for code in self.successors]}

    def apply(self, events: Events, block: Block) -> Events:
        hit, code = self.hits(events), events.code.copy()
        code[hit] = self.successors[np.searchsorted(self.codes, code[hit])]
        return replace(events, code=code)


@dataclass(frozen=True)
class Rescale(Edit):
    factor: float

    def apply(self, events: Events, block: Block) -> Events:
        factor = np.where(self.hits(events), self.factor, 1).astype(np.float32)
        return replace(events, value=events.value * factor, scale=events.scale * factor)


class Drop(Edit):
    def apply(self, events: Events, block: Block) -> Events:
        return events.take(~self.hits(events))


class MakeRoutine(Edit):
    """Order the codes once for everyone on arrival, and never again case by case."""

    def apply(self, events: Events, block: Block) -> Events:
        visits = block.contacts[Place.EMERGENCY]
        visits = visits.take(self.span.holds(visits.start))
        routine = Events.of(
            np.repeat(visits.patient, len(self.codes)),
            np.repeat(visits.start, len(self.codes)),
            np.tile(self.codes, len(visits)),
        )
        return Events.join([events.take(~self.hits(events)), routine])


def plan_edit(drift: RecordingDrift, span: Span, book: Codebook, rng: Generator) -> Edit:
    """Choose the codes that a drift hits, and enter any new ones in the codebook."""
    match drift:
        case CodingSwitch():
            icd9 = np.flatnonzero([code.startswith(DIAGNOSES.prefix) for code in book.codes])
            old = _some(icd9, drift.share, rng)
            new = [book.codes[code].replace("//9//", "//10//") for code in old]
            return _recode(span, DIAGNOSES.group, old, new, "ICD-10", book)
        case FormularyChange():
            old = _some(book.in_group(MEDICATIONS.group), drift.share, rng)
            new = [f"{book.codes[code]}-{drift.at:%Y%m%d}" for code in old]
            return _recode(span, MEDICATIONS.group, old, new, "replacement", book)
        case OrderSetChange():
            markers = np.array([book.numbers[code] for code in marker_codes(LAB_ORDERS)])
            return MakeRoutine(span, LAB_ORDERS.group, _some(markers, drift.share, rng))
        case UnitChange():
            return Rescale(span, LABS.group, np.array([book.numbers[drift.code]]), drift.factor)
        case FeedOutage():
            return Drop(span, drift.feed, book.in_group(drift.feed))


def _some(codes: Ints, share: float, rng: Generator) -> Ints:
    """A share of the codes, evenly spaced so that it takes as many common ones as rare ones."""
    count = ceil(share * len(codes))
    return codes[((np.arange(count) + rng.random()) * len(codes) / count).astype(np.int64)]


def _recode(span: Span, group: str, old: Ints, new: list[str], note: str, book: Codebook) -> Recode:
    descriptions = [f"{book.descriptions[code]}, {note}" for code in old]
    return Recode(span, group, old, book.enter(zip(new, descriptions, strict=True), group))
