"""Labels that a table gives outright."""

import re
import unicodedata
from datetime import timedelta

from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.spellings import NO, TRUTH, YES
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import first_column, is_in, literal
from ehrdrift.study.tasks import LabelColumn


def given_labels(
    records: TableRecords, task: LabelColumn, within: timedelta | None, key: str
) -> str:
    """A query for the labels of the rows in `given`."""
    # Near the end, early outcomes are filled in and later ones cannot be, so none is used.
    is_unfinished = f"moment + {literal(within)} > followed" if within else "false"
    stay_label = "label"
    if records.data.stay:
        # The onset follows the last positive sample, so any after that come too late.
        stay_label = """CASE WHEN bool_and(label NOTNULL) OVER own
            AND time <= coalesce(max(time) FILTER (label = 1) OVER own, 'infinity')
            THEN max(label) OVER own END"""
    return f"""
        SELECT origin, label, {stay_label} AS stay_label, NULL::TIMESTAMP AS onset,
            true AS before_onset, true AS at_risk, set_aside
        FROM (
            SELECT *, filled NOTNULL AND {is_unfinished} AS set_aside,
                if(set_aside, NULL, filled) AS label
            FROM (SELECT origin, {_label(records, task, key)} AS filled FROM rows)
            JOIN given USING (origin) WHERE time NOTNULL
        ) WINDOW own AS (PARTITION BY stay)"""


def _label(records: TableRecords, task: LabelColumn, key: str) -> str:
    column = records.stored("text", task.column, f"{key}.label")
    # A row with no time, such as one of totals, has no label to complain about.
    found = f"SELECT DISTINCT {column} FROM rows WHERE time NOTNULL AND {column} NOTNULL"
    values = {text: _plain(text) for text in first_column(records.db, found)}
    positive, negative = (
        is_in(column, [raw for raw, value in values.items() if value in side])
        for side in _sides(task, sorted(set(values.values())), key)
    )
    return f"CASE WHEN {positive} THEN 1 WHEN {negative} THEN 0 END"


def _plain(value: str) -> str:
    value = " ".join(unicodedata.normalize("NFC", value).lower().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", TRUTH.get(value, value))


def _sides(task: LabelColumn, found: list[str], key: str) -> tuple[set[str], set[str]]:
    """Which of the column's values mean that the outcome happened, and which that it did not."""
    if not task.positive:
        if strange := [value for value in found if value not in YES | NO]:
            raise StudyError(
                f"{key}: the column '{task.label}' holds {listed(strange)}, not only 1/0, "
                "true/false or yes/no. List its values under `positive` and `negative`."
            )
        return YES, NO

    def spellings(side: str, values: tuple[str, ...]) -> set[str]:
        plain = set(map(_plain, values))
        if absent := sorted(plain.difference(found)):
            raise StudyError(
                f"{key}.{side}: {listed(absent)} is never in the column '{task.label}', "
                f"which holds {listed(found)}."
            )
        return plain

    positive = spellings("positive", task.positive)
    others = [value for value in found if value not in positive]
    if not task.negative and len(others) > 1:
        raise StudyError(
            f"{key}: the column '{task.label}' also holds {listed(others)}. "
            "List under `negative` those that mean no outcome; the rest count as unknown."
        )
    return positive, spellings("negative", task.negative) or set(others)
