"""Finds how a column writes its dates, where all of its values leave only one reading."""

from ehrdrift.errors import StudyError, listed
from ehrdrift.sql import Connection, first_column, literal, text_list

# Two-digit years are absent: they hide both the century and the order.
DATES = (
    *(f"%d{mark}%m{mark}%Y" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%Y" for mark in "/.-"),
    *(f"%Y{mark}%m{mark}%d" for mark in ("/", ".", "-", "")),
    *(f"%d{mark}{month}{mark}%Y" for mark in ("-", " ", "/", "") for month in ("%b", "%B")),
    *(f"{month} %d{mark} %Y" for mark in (",", "") for month in ("%b", "%B")),
)
CLOCK = r"(?:,? +|T|:)(\d\d?:\d\d.*)$"
TWELVE_HOURS = r"^([\d:.]+)[\s\x{202F}]*([AaPp][Mm])"


def fitting_patterns(db: Connection, relation: str, column: str, year: str = "%Y") -> list[str]:
    """The patterns that read every date of the column, which are left in `written_days`."""
    db.execute(f"""CREATE OR REPLACE TEMP TABLE written_days AS
        SELECT DISTINCT {_day(column)} AS day FROM {relation} WHERE {column} NOTNULL""")
    patterns = [pattern.replace("%Y", year) for pattern in DATES]
    fits = (f"bool_and({_date('day', pattern)} NOTNULL)" for pattern in patterns)
    [found] = db.execute(f"SELECT {', '.join(fits)} FROM written_days").fetchall()
    return [pattern for pattern, fit in zip(patterns, found, strict=True) if fit]


def respelled(db: Connection, relation: str, column: str, key: str) -> str | None:
    """SQL for the column in ISO order, or None if no one spelling fits all its values."""
    patterns = fitting_patterns(db, relation, column)
    if not patterns:
        return None
    one, other = patterns[0], patterns[-1]
    differs = f"{_date('day', one)} != {_date('day', other)}"
    if doubtful := first_column(db, f"FROM written_days WHERE {differs} ORDER BY 1 LIMIT 1"):
        raise StudyError(
            f"{key}: {listed(doubtful)} may have its day or its month first, and no other date "
            f"tells which. Set `time_format` under `data` to '{one}' or '{other}', followed by "
            "any time of day, as in ' %H:%M'."
        )
    return f"({_date(_day(column), one)}::VARCHAR || {_clock(column)})"


def _day(text: str) -> str:
    return f"regexp_replace({text}, '{CLOCK}', '')"


def _date(text: str, pattern: str) -> str:
    parsed = f"try_strptime({text}, {literal(pattern)})::DATE"
    # strptime would take the 20 of 03/04/20 as the year 20, and 202011 as 1 January.
    whole = {"%Y%m%d": f"strlen({text}) = 8", "%y%m%d": f"strlen({text}) = 6"}.get(pattern, "true")
    return f"(CASE WHEN year({parsed}) >= 1000 AND {whole} THEN {parsed} END)"


def _clock(text: str) -> str:
    """The time of day on the 24-hour clock, with any offset, after a space."""
    clock = f"regexp_extract({text}, '{CLOCK}', 1)"
    parts = (f"regexp_extract({clock}, '{TWELVE_HOURS}', {group})" for group in (1, 2))
    patterns = text_list(["%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%f%p"])
    converted = f"""try_strptime(upper({" || ".join(parts)}), {patterns})::TIME::VARCHAR
        || regexp_replace({clock}, '{TWELVE_HOURS}', '')"""
    return f"""CASE WHEN {clock} = '' THEN ''
        WHEN regexp_matches({clock}, '{TWELVE_HOURS}') THEN ' ' || {converted}
        ELSE ' ' || {clock} END"""
