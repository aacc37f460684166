"""Labels that a table gives outright."""

import re
import unicodedata

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import find_column
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import identifier, is_in
from ehrdrift.study.tasks import LabelColumn

YES, NO = {"1", "true", "yes", "t", "y"}, {"0", "false", "no", "f", "n"}


def given_labels(records: TableRecords, task: LabelColumn, key: str) -> str:
    """A query for the labels of the rows in `given`."""
    stay_label = "label"
    if records.data.stay:
        # The onset follows the last positive sample, so any after that come too late.
        stay_label = """CASE WHEN bool_and(label NOTNULL) OVER own
            AND time <= coalesce(max(time) FILTER (label = 1) OVER own, 'infinity')
            THEN max(label) OVER own END"""
    return f"""
        SELECT origin, label, {stay_label} AS stay_label, NULL::TIMESTAMP AS onset,
            true AS before_onset, true AS at_risk
        FROM (SELECT file_row_number AS origin, {_label(records, task, key)} AS label FROM rows)
        JOIN given USING (origin) WHERE time NOTNULL WINDOW own AS (PARTITION BY stay)"""


def _label(records: TableRecords, task: LabelColumn, key: str) -> str:
    text = records.text(task.column, f"{key}.label")
    cells, column = records.cells, identifier(find_column(task.column, records.columns, key))
    # A row with no time, such as one of totals, has no label to complain about.
    dated = "SELECT origin FROM given WHERE time NOTNULL OR outside"
    found = records.db.execute(f"""
        SELECT raw, text FROM (
            SELECT {column}::VARCHAR AS raw, {text} AS text
            FROM (SELECT DISTINCT {column} FROM rows WHERE file_row_number IN ({dated}))
        ) WHERE text NOTNULL AND {cells.is_recorded(cells.number("text"))}""").fetchall()
    values = {raw: _plain(text) for raw, text in found}
    positive, negative = (
        is_in(f"{column}::VARCHAR", [raw for raw, value in values.items() if value in side])
        for side in _sides(task, sorted(set(values.values())), key)
    )
    return f"CASE WHEN {positive} THEN 1 WHEN {negative} THEN 0 END"


def _plain(value: str) -> str:
    value = " ".join(unicodedata.normalize("NFC", value).lower().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", value)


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
