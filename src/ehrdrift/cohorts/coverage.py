"""The stretch of time in which the records are complete."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise

from ehrdrift.cohorts.shifted_dates import is_shifted
from ehrdrift.cohorts.stray_dates import is_impossible, refuse_strays
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import Connection, first_column, is_in, scalar
from ehrdrift.study.calendar import MICROSECOND, parse_span

RECENT_ADMISSIONS = 100


@dataclass(frozen=True)
class Coverage:
    start: datetime
    end: datetime
    """Predictions are made before this."""
    followed: datetime
    """The last moment of follow-up."""
    recorded: datetime
    """The last moment of the hospital's own records."""
    long_stay: timedelta
    """The 99th-percentile stay, in whole days."""


def given_ends(covers: tuple[str, str]) -> tuple[datetime, datetime]:
    first, last = parse_span(covers[0])[0], parse_span(covers[1])[1]
    return datetime.combine(first, time()), datetime.combine(last, time())


def coverage(records: EventRecords, followed_until: str | None) -> Coverage:
    db, covers = records.db, records.data.covers
    days = scalar(
        db, "SELECT ceil(quantile_disc(epoch(finish - start), 0.99) / 86400) FROM episodes"
    )
    long_stay = timedelta(days=days or 0)
    if covers:
        start, end = given_ends(covers)
        followed = end - MICROSECOND
        # `covers` may have been narrowed to choose samples, and then the records go on.
        recorded = max(followed, _own_ends(records)[1])
    elif records.data.anchored or is_shifted(db, "hospital_stays", "start"):
        # Each patient's own shift hides where the data starts and ends.
        start, end, long_stay = datetime.min, datetime.max, timedelta(0)
        followed = recorded = end
    else:
        start, end = _own_ends(records)
        followed = recorded = end
        if records.data.format != "simulated":
            _refuse_strays(records, start, end)
    if followed_until:
        followed = datetime.combine(parse_span(followed_until)[1], time()) - MICROSECOND
    return Coverage(start, end, followed, recorded, long_stay)


def _is_own(records: EventRecords) -> str:
    """Birth and death come from registers that reach beyond the hospital's own records."""
    return f"NOT {is_in('code', records.concepts.codes('birth') + records.concepts.codes('death'))}"


def _own_ends(records: EventRecords) -> tuple[datetime, datetime]:
    db = records.db
    [(earliest, latest)] = db.execute(
        f"SELECT min(earliest), max(latest) FROM codes WHERE {_is_own(records)}"
    ).fetchall()
    start = scalar(db, "SELECT min(start) FROM hospital_stays") or earliest
    return start or datetime.min, min(latest or datetime.max, _end_of_admissions(db))


def _refuse_strays(records: EventRecords, start: datetime, end: datetime) -> None:
    refuse_strays(records.db, "hospital_stays", "start", "admissions")
    if is_impossible(start.date()) or is_impossible(end.date()):
        # Histories are sparse, so only an end that cannot be true is worth a look at every event.
        refuse_strays(records.db, f"(FROM events WHERE {_is_own(records)})", "time", "events")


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
