"""Dates in a study file: the periods, and the spans that bound the training window."""

import re
from datetime import date, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, PositiveInt, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.study.base import Settings, Several, Text

MONTHS = {"year": 12, "half": 6, "quarter": 3, "month": 1}
MICROSECOND = timedelta(microseconds=1)


def add_months(day: date, months: int) -> date:
    """The first day of the month that many months on."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


def parse_span(text: str) -> tuple[date, date]:
    """The [start, end) of a year, half, quarter, month or day."""
    spelling = re.fullmatch(r"(\d{4})(?:-H([12])|-Q([1-4])|-(0?[1-9]|1[0-2]))?", text.upper())
    try:
        if spelling is None:
            day = date.fromisoformat(text)
            return day, day + timedelta(days=1)
        year, half, quarter, month = spelling.groups()
        length = 6 if half else 3 if quarter else 1 if month else 12
        start = add_months(date(int(year), 1, 1), (int(half or quarter or month or 1) - 1) * length)
        return start, add_months(start, length)
    except (ValueError, OverflowError):
        raise ValueError(
            f"'{text}' is not a date. Write it like 2020, 2020-H1, 2020-Q2, 2020-06 or 2020-06-30."
        ) from None


def _valid_span(text: str) -> str:
    parse_span(text)
    return text


Span = Annotated[
    Text,
    BeforeValidator(lambda given: given.isoformat() if isinstance(given, date) else given),
    AfterValidator(_valid_span),
]


class PeriodRule(Settings):
    """How calendar time is cut. `year`, `half`, `quarter` and `month` stand for `months`."""

    months: PositiveInt | None = None
    """The length of a period in months."""
    years: PositiveInt | None = None
    """The length of a period in years."""
    stays: PositiveInt | None = None
    """A period ends with the day on which it reaches this many stays."""
    starts: Several[Span] = ()
    """The first day of each period. Earlier samples are left out."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given not in MONTHS:
            raise ValueError(f"'{given}' is not a kind of period. {suggestion(given, MONTHS)}")
        return {"months": MONTHS[given]}

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(map(bool, (self.months, self.years, self.stays, self.starts))) != 1:
            raise ValueError("give exactly one of `months`, `years`, `stays` and `starts`.")
        return self


class Timeline(Settings):
    """The periods, and the window that the first model trains on."""

    periods: PeriodRule
    train_from: Span | None = None
    train_until: Span | None = None

    @property
    def first_day(self) -> date:
        """Samples before this day belong to no period."""
        starts = [parse_span(start)[0] for start in self.periods.starts]
        return max(
            parse_span(self.train_from)[0] if self.train_from else date.min,
            min(starts, default=date.min),
        )
