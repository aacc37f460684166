"""Decides whether a column of ids holds integers, and refuses ids that have lost digits."""

from ehrdrift.errors import StudyError
from ehrdrift.sql import Connection, first_column, scalar

# Spreadsheets write numbers of 12 digits or more so, and keep only the first few.
ROUNDED = r"\d([.,]\d+)?[eE]\+\d\d"


def id_type(db: Connection, rows: str, text: str, key: str) -> str:
    """Ids stay text unless every one is a plain integer, so that 007 and 7 are two patients."""
    lossless = f"bool_and({text} IS NOT DISTINCT FROM try_cast({text} AS BIGINT)::VARCHAR)"
    if scalar(db, f"SELECT {lossless} FROM {rows}"):
        return "BIGINT"
    rounded = f"contains({text}, '+') AND regexp_full_match({text}, '{ROUNDED}')"
    if found := first_column(db, f"SELECT {text} FROM {rows} WHERE {rounded} LIMIT 1"):
        raise StudyError(
            f"{key}: ids such as '{found[0]}' have lost their last digits, so different ones "
            "look alike. Export that column again as text."
        )
    return "VARCHAR"
