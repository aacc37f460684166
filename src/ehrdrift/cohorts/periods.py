"""Cuts calendar time into periods. Pure date arithmetic; every period is [start, end)."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from ehrdrift.errors import StudyError
from ehrdrift.study.calendar import PeriodRule, Timeline, add_months, parse_span

FULL_SHARE = 0.9  # of its length, or of its stays, that the last period needs to count as full


class Day(NamedTuple):
    """The stays dated one day. `until` is later than the next day for a month or a year."""

    day: date
    until: date
    stays: int


@dataclass(frozen=True)
class Period:
    label: str
    start: date
    end: date
    training: bool
    full: bool

    @property
    def last_day(self) -> date:
        return self.end - timedelta(days=1)


def cut_periods(timeline: Timeline, days: Sequence[Day]) -> list[Period]:
    """The periods that hold samples, given the days in order."""
    reach = max(day.until for day in days)
    deployed = parse_span(timeline.train_until)[1] if timeline.train_until else None
    cuts = _cuts(timeline.periods, days, reach, deployed)
    if deployed and cuts[0] < deployed < cuts[-1]:
        cuts = sorted({*cuts, deployed})
    occupied = sorted({_place(day, cuts) for day in days})
    deployed = deployed or cuts[occupied[0] + 1]
    spans = list(pairwise(cuts))
    last_is_full = _last_is_full(timeline.periods, days, reach, *spans[-1])
    return [
        Period(
            label=period_label(*spans[index]),
            start=spans[index][0],
            end=spans[index][1],
            training=spans[index][1] <= deployed,
            full=index < len(spans) - 1 or last_is_full,
        )
        for index in occupied
    ]


def period_label(start: date, end: date) -> str:
    year, month = start.year, start.month
    for label in (
        f"{year}",
        f"{year}-H{(month + 5) // 6}",
        f"{year}-Q{(month + 2) // 3}",
        f"{year}-{month:02}",
    ):
        if parse_span(label) == (start, end):
            return label
    if (month, start.day, end.month, end.day) == (1, 1, 1, 1):
        return f"{year}-{end.year - 1}"
    return start.isoformat()


def _cuts(rule: PeriodRule, days: Sequence[Day], reach: date, deployed: date | None) -> list[date]:
    first = days[0].day
    if rule.starts:
        starts = {parse_span(start)[0] for start in rule.starts}
        return sorted({start for start in starts if start < reach} | {reach})
    if rule.stays:
        cuts, counted = [first], 0
        for day in days:
            if deployed and cuts[-1] < deployed <= day.day:
                cuts.append(deployed)
                counted = 0
            elif counted >= rule.stays:
                cuts.append(day.day)
                counted = 0
            counted += day.stays
        return [*cuts, reach]
    months = rule.months or 12 * (rule.years or 1)
    cuts = [add_months(date(first.year, 1, 1), (first.month - 1) // months * months)]
    while cuts[-1] < reach:
        cuts.append(add_months(cuts[-1], months))
    return cuts


def _place(day: Day, cuts: list[date]) -> int:
    index = bisect_right(cuts, day.day) - 1
    if day.until > cuts[index + 1]:
        raise StudyError(
            f"periods: a row is dated only {period_label(day.day, day.until)}, so it may lie on "
            f"either side of {cuts[index + 1]}. Make `periods` and `train_until` coarser, or the "
            "data's times finer."
        )
    return index


def _last_is_full(
    rule: PeriodRule, days: Sequence[Day], reach: date, start: date, end: date
) -> bool:
    if rule.stays:
        return sum(day.stays for day in days if day.day >= start) >= FULL_SHARE * rule.stays
    return (reach - start).days >= FULL_SHARE * (end - start).days
