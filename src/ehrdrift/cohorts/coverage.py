"""The stretch of time in which the records are complete."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise

from ehrdrift.cohorts.shifted_dates import is_shifted
from ehrdrift.cohorts.stray_dates import is_impossible, refuse_strays
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import Connection, first_column, is_in, scalar
from ehrdrift.study.calendar import parse_span

RECENT_ADMISSIONS = 100


@dataclass(frozen=True)
class Coverage:
    start: datetime
    end: datetime
    long_stay: timedelta
    """The 99th-percentile stay, in whole days."""


def given_ends(covers: tuple[str, str]) -> tuple[datetime, datetime]:
    first, last = parse_span(covers[0])[0], parse_span(covers[1])[1]
    return datetime.combine(first, time()), datetime.combine(last, time())


def coverage(records: EventRecords) -> Coverage:
    db = records.db
    days = scalar(
        db, "SELECT ceil(quantile_disc(epoch(finish - start), 0.99) / 86400) FROM episodes"
    )
    long_stay = timedelta(days=days or 0)
    if covers := records.data.covers:
        return Coverage(*given_ends(covers), long_stay)
    # Each patient's own shift hides where the data starts and ends.
    if records.data.anchored or is_shifted(db, "hospital_stays", "start"):
        return Coverage(datetime.min, datetime.max, timedelta(0))
    real = records.data.format != "simulated"
    if real:
        refuse_strays(db, "hospital_stays", "start", "admissions")
    # Birth and death come from registers that reach beyond the hospital's own records.
    registers = records.concepts.codes("birth") + records.concepts.codes("death")
    [(earliest, latest)] = db.execute(
        f"SELECT min(earliest), max(latest) FROM codes WHERE NOT {is_in('code', registers)}"
    ).fetchall()
    start = scalar(db, "SELECT min(start) FROM hospital_stays") or earliest
    end = min(latest or datetime.max, _end_of_admissions(db))
    if real and start and (is_impossible(start.date()) or is_impossible(end.date())):
        # Histories are sparse, so only an end that cannot be true is worth a look at every event.
        own = f"(FROM events WHERE NOT {is_in('code', registers)})"
        refuse_strays(db, own, "time", "events")
    return Coverage(start or datetime.min, end, long_stay)


def _end_of_admissions(db: Connection) -> datetime:
    """When admissions have plainly stopped.

    An extract by admission date runs on to its last discharge, and a booking or a typing error can
    lie years ahead. Readmissions in that stretch would all be missed.
    """
    latest = first_column(
        db,
        f"SELECT DISTINCT start FROM hospital_stays ORDER BY start DESC LIMIT {RECENT_ADMISSIONS}",
    )
    if len(latest) < RECENT_ADMISSIONS:
        return datetime.max
    return latest[0] + 2 * max(later - earlier for later, earlier in pairwise(latest))
