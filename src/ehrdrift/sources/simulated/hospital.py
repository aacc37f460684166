"""Simulate a hospital: draw its patients a block at a time, record them, and plant the drifts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from pydantic import validate_call

from ehrdrift.sources.simulated import coded, measurements
from ehrdrift.sources.simulated.chance import stream
from ehrdrift.sources.simulated.charts import Block, Chart
from ehrdrift.sources.simulated.clock import Span, off_midnight
from ehrdrift.sources.simulated.contacts import CLINIC_HISTORY, draw_contacts
from ehrdrift.sources.simulated.drifts import Edit, plan_edit
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.inpatient.detail import InpatientDetail
from ehrdrift.sources.simulated.output import MedsFolder
from ehrdrift.sources.simulated.population import (
    FOLLOW_UP,
    Intake,
    draw_patients,
    draw_stays,
    patients_needed,
)
from ehrdrift.sources.simulated.registration import Demographics, Registration, Sites
from ehrdrift.study.simulation import CaseMixSurge, Change, FeedOutage, Hospital

BURN_IN_YEARS = 2
"""Records begin this long before `start`, so that the first stays have a full history."""
PATIENTS_PER_FILE = 10_000


@validate_call
def simulate(hospital: Hospital, folder: Path) -> None:
    """Write the hospital's events and metadata as MEDS, and the planted drifts as `truth.json`."""
    book = Codebook()
    demographics = Demographics(book)
    charts = _charts(hospital, book)
    detail = InpatientDetail(book) if hospital.inpatient_detail else None
    edits = _edits(hospital, book)
    sites = Sites(hospital.sites, book) if hospital.sites > 1 else None
    recorded = _recorded(hospital)
    meds = MedsFolder(folder, book)

    for number, (name, block) in enumerate(_blocks(hospital)):
        events = Events.join(
            [
                part
                for chart_name, chart in charts.items()
                for part in chart.record(block, stream(hospital.seed, name, chart_name))
            ]
        )
        if detail:
            events = detail.add_to(events, block, hospital.seed, name)
        for edit in edits.values():
            events = edit.apply(events, block)
        events = events.take(recorded.holds(events.time))
        events = replace(events, time=off_midnight(events.time), end=off_midnight(events.end))
        seen = block.seen_in(recorded)
        personal = list(demographics.of(block.patients, seen))
        if sites:
            personal.append(sites.of(block.patients, seen, stream(hospital.seed, name, "sites")))
        events = Events.join([*personal, events])
        meds.write_events(events, file_number=number, first_subject=1 + number * PATIENTS_PER_FILE)
    meds.write_metadata(_truth(hospital, edits, book))


def _charts(hospital: Hospital, book: Codebook) -> dict[str, Chart]:
    charts: dict[str, Chart] = {}
    for panel in (measurements.VITALS, measurements.LABS, measurements.NOISE):
        charts[panel.group] = measurements.Measurements(panel, book)
    for family in (coded.DIAGNOSES, coded.MEDICATIONS, coded.PROCEDURES, coded.LAB_ORDERS):
        charts[family.group] = coded.CodedEvents(family, hospital.vocabulary, book)
    # Last, so that a death follows the other events of its instant.
    charts["registration"] = Registration(book)
    return charts


def _recorded(hospital: Hospital) -> Span:
    return Span.between(date(hospital.start - BURN_IN_YEARS, 1, 1), date(hospital.end + 1, 1, 1))


def _span(drift: Change, hospital: Hospital) -> Span:
    return Span.between(drift.at, drift.until or date(hospital.end + 1, 1, 1))


def _edits(hospital: Hospital, book: Codebook) -> dict[int, Edit]:
    """The edit for each place in `hospital.drift`, in the order in which they apply."""
    # Outages come last, because they also hide what the other drifts add.
    in_order = sorted(
        enumerate(hospital.drift), key=lambda item: (isinstance(item[1], FeedOutage), item[1].at)
    )
    return {
        place: plan_edit(
            drift, _span(drift, hospital), book, stream(hospital.seed, drift.name, drift.at)
        )
        for place, drift in in_order
        if not isinstance(drift, CaseMixSurge)
    }


def _intakes(hospital: Hospital) -> Iterator[Intake]:
    recorded = _recorded(hospital)
    # Patients admitted after the records end are already being seen in clinic before it.
    first_admissions = Span(recorded.start - FOLLOW_UP, recorded.end + CLINIC_HISTORY)
    yield Intake("usual", first_admissions, hospital.stays_per_year)
    surges = [drift for drift in hospital.drift if isinstance(drift, CaseMixSurge)]
    for number, surge in enumerate(surges):
        # Only readmissions outlast a surge: later returns would spread it over years.
        yield Intake(
            f"surge {number}",
            _span(surge, hospital),
            (surge.factor - 1) * hospital.stays_per_year,
            acute_shift=surge.severity,
            return_chance=0.0,
        )


def _blocks(hospital: Hospital) -> Iterator[tuple[str, Block]]:
    """Each block of patients, with the name that seeds whatever is drawn about it."""
    records_begin = _recorded(hospital).start
    for intake in _intakes(hospital):
        count = patients_needed(intake, stream(hospital.seed, intake.name, "trial"))
        for first in range(0, count, PATIENTS_PER_FILE):
            name = f"{intake.name} from {first}"
            rng = stream(hospital.seed, name)
            patients = draw_patients(min(PATIENTS_PER_FILE, count - first), intake, rng)
            stays = draw_stays(patients, intake, rng)
            # A stay already under way would leave a discharge without its admission.
            stays = stays.take(stays.admission >= records_begin)
            yield name, Block(patients, stays, draw_contacts(patients, stays, rng))


def _truth(hospital: Hospital, edits: dict[int, Edit], book: Codebook) -> dict[str, object]:
    of_no_group: dict[str, object] = {"group": None, "codes": []}
    return {
        "simulated": True,
        "drift": [
            drift.model_dump(mode="json")
            | (edits[place].truth(book) if place in edits else of_no_group)
            for place, drift in enumerate(hospital.drift)
        ],
    }
