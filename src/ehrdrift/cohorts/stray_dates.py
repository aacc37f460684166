"""Refuses the few dates, far from the rest, that would stretch the timeline."""

from collections.abc import Iterable
from datetime import date
from itertools import accumulate, pairwise

from ehrdrift.cohorts.shifted_dates import is_shifted, last_plausible_year
from ehrdrift.errors import StudyError, listed
from ehrdrift.sql import Connection

FEW = 0.05  # of the records at either end; more are a wave of their own
LONG_GAP = 2 * 366  # days
LAST_PLACEHOLDER_YEAR = 1900  # databases and spreadsheets write their day zero for "never"
UNIX_EPOCH = date(1970, 1, 1)


def is_impossible(day: date) -> bool:
    latest = last_plausible_year()
    return day == UNIX_EPOCH or not LAST_PLACEHOLDER_YEAR < day.year <= latest


def refuse_strays(db: Connection, relation: str, column: str, what: str) -> None:
    # Patients' own shifts scatter honest dates over a century.
    if is_shifted(db, relation, column):
        return
    query = f"SELECT {column}::DATE, count(*) FROM {relation} WHERE {column} NOTNULL GROUP BY 1"
    counts = dict(sorted(db.execute(query).fetchall()))
    if not (core := _core({day: n for day, n in counts.items() if not is_impossible(day)})):
        return
    gap = max(((later - day).days for day, later in pairwise(core)), default=0)
    first = _reach(core[0], (day for day in reversed(counts) if day < core[0]), gap)
    last = _reach(core[-1], (day for day in counts if day > core[-1]), gap)
    if strays := {day: n for day, n in counts.items() if not first <= day <= last}:
        raise StudyError(
            f"data.covers: {sum(strays.values()):,} of {sum(counts.values()):,} {what} are dated "
            f"{listed(sorted({day.year for day in strays}))}, far from the rest, and would set "
            f"where the study starts or ends. To leave them out, set `covers: [{first}, {last}]` "
            "under `data`. If they are right, let `covers` include them."
        )


def _core(counts: dict[date, int]) -> list[date]:
    """The days without the earliest and latest few records."""
    total = sum(counts.values())
    return [
        day
        for (day, count), so_far in zip(counts.items(), accumulate(counts.values()), strict=True)
        if so_far > FEW * total and so_far - count < (1 - FEW) * total
    ]


def _reach(edge: date, outwards: Iterable[date], usual_gap: int) -> date:
    """The furthest day with no gap before it that is long, also by the data's own standard."""
    for day in outwards:
        gap = abs((day - edge).days)
        if gap > (LONG_GAP if is_impossible(day) else max(LONG_GAP, 2 * usual_gap)):
            break
        edge, usual_gap = day, max(usual_gap, gap)
    return edge
