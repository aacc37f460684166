"""Which column dates a row."""

from collections.abc import Sequence

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column
from ehrdrift.cli.proposing.writing import mentioned
from ehrdrift.errors import StudyError

LIKE_BIRTHS = 10  # years before another column's dates


def time_columns(path: str, columns: Sequence[Column]) -> tuple[list[Column], str]:
    dates = [column for column in columns if column.is_date]
    latest = max((column.middle_year for column in dates), default=0)

    def is_unlikely(column: Column) -> bool:
        return column.is_called(names.NOT_PREDICTED_AT)

    dates.sort(
        key=lambda c: (
            is_unlikely(c),
            not c.is_called(names.PREDICTED_AT),
            c.middle_year < latest - LIKE_BIRTHS,
        )
    )
    years = [c for c in columns if c.is_called(names.YEAR) and c.holds_integers(1900, 2300)]
    years = [column for column in years if not is_unlikely(column)]
    if years and (not dates or is_unlikely(dates[0])):
        months = [c for c in columns if c.is_called(names.MONTH) and c.holds_integers(1, 12)]
        return [years[0], *months[:1]], "is this when the prediction is made?"
    if not dates:
        raise StudyError(
            f"'{path}' has no column of dates or years, and drift is measured over calendar time. "
            "Add one, such as 2020-01-31."
        )
    others = [column.name for column in dates[1:]]
    if others or is_unlikely(dates[0]):
        also = f" Other dates: {mentioned(others)}" if others else ""
        return dates[:1], f"is this when the prediction is made?{also}"
    return dates[:1], ""
