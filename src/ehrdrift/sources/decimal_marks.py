"""Finds each file's decimal mark, where its numbers leave only one reading."""

from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.sources.delimited import Reader
from ehrdrift.sql import Connection

DECIMAL_SAMPLE = 2048  # rows; a later number with the other mark is refused, not misread
FRACTION = r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?"
MAY_BE_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def decimal_mark(db: Connection, reader: Reader, file: Path) -> str | None:
    """None if no number tells."""
    if reader.delimiter == ",":
        return "."
    sample = f"FROM {reader.sql} LIMIT {DECIMAL_SAMPLE}"
    [(points, commas, doubtful)] = db.execute(f"""
        SELECT bool_or(plain AND '.' IN cell), bool_or(plain AND ',' IN cell),
            min(cell) FILTER ('.' IN cell)
        FROM (
            SELECT trim(raw) AS cell, NOT regexp_full_match(cell, '{MAY_BE_THOUSANDS}') AS plain
            FROM (SELECT unnest([*COLUMNS(*)]) AS raw FROM ({sample}))
            WHERE ',' IN raw OR '.' IN raw
        ) WHERE regexp_full_match(cell, '{FRACTION}')""").fetchall()
    if points or commas:
        return "." if points else ","
    # Semicolons are written where a point groups thousands.
    if doubtful and reader.delimiter == ";":
        raise StudyError(
            f"data.decimal: the point of '{doubtful}' in '{file}' may mark decimals or thousands, "
            "and no other number tells which. Set `decimal: '.'` or `thousands: '.'` under `data`."
        )
    return "." if doubtful else None


def with_points(cell: str) -> str:
    """A cell of a file with decimal commas. Its 1.234 becomes 1,234, and so stays unreadable."""
    is_fraction = f"regexp_full_match(trim({cell}), '{FRACTION}')"
    return f"if({is_fraction}, translate({cell}, ',.', '.,'), {cell})"
