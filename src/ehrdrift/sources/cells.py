"""SQL that reads a cell of a flat file as text, a number or a time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded
from ehrdrift.sql import Connection, first_column, identifier, literal, text_list
from ehrdrift.study.data import FlatFiles

ALWAYS_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "\\N")
BLANKS = "' ' || chr(9) || chr(160)"
# DuckDB alone would read 03/04/20 as the year 3, and the PM of 01:05 PM as a time zone.
ISO_TIME = r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[-+]\d\d(:?\d\d)?)$"
# Also <0.1, > 89, 98,6, $5 and 12 %: a person reads those as numbers, so they are no categories.
NUMBER_LIKE = r"[<>=~≤≥$€£\pZ]*[-+−]?[\d.,'’\pZ]*\d([eE][-+]?\d+)?\pZ?[%€]?"  # noqa: RUF001


def finite(number: str) -> str:
    """NULL past what single precision holds."""
    return f"(CASE WHEN abs({number}) < 1e38 THEN {number} END)"


def unpadded(column: str) -> str:
    """Trimming Unicode is slow, and few cells need it."""
    cell = f"{identifier(column)}::VARCHAR"
    padded = f"chr(9) IN {cell} OR chr(160) IN {cell} OR {cell} LIKE ' %' OR {cell} LIKE '% '"
    return f"if({padded}, trim({cell}, {BLANKS}), {cell})"


def _trimmed(column: str) -> str:
    """A cell without its padding, or the `.0` that whole numbers gain beside an empty cell."""
    cell = unpadded(column)
    whole = f"ends_with({cell}, '.0') AND regexp_full_match({cell}, '-?\\d+\\.0')"
    return f"(CASE WHEN {whole} THEN {cell}[:-3] ELSE {cell} END)"


@dataclass(frozen=True)
class Time:
    """SQL for a time as it was written: on the local clock, as an instant, and how coarse."""

    text: str
    wall_clock: str
    instant: str
    span: str
    has_clock: str
    """Whether a time of day is written, even if that is midnight."""
    has_offset: str


@dataclass(frozen=True)
class Cells:
    files: FlatFiles

    @property
    def missing(self) -> tuple[str, ...]:
        return (*ALWAYS_MISSING, *self.files.missing)

    def is_queried(self, column: str) -> bool:
        query = (self.files.query or "").casefold()
        return bool(re.search(rf"(?<!\w){re.escape(folded(column))}(?!\w)", query))

    def may_respell(self, columns: Iterable[str]) -> bool:
        """Not after a query has seen the dates as text, and may have compared them so."""
        return not (self.files.time_format or any(map(self.is_queried, columns)))

    def text(self, column: str) -> str:
        missing = text_list(self.missing)
        cell = _trimmed(column)
        return f"(CASE WHEN NOT list_contains({missing}, {cell}) THEN {cell} END)"

    def number(self, text: str) -> str:
        """NULL where the text is not a finite number."""
        if self.files.decimal == ",":
            # Swapping the marks makes 1.234 unreadable instead of a thousand times too small.
            text = f"translate({text}, ',.', '.,')"
        return finite(f"try_cast({text} AS DOUBLE)")

    def is_recorded(self, number: str) -> str:
        """False for a number that `missing` names, however it is spelled, as in -9.00."""
        if not self.files.missing:
            return "true"
        missing = f"{text_list(self.files.missing)}.list_transform(lambda x: try_cast(x AS DOUBLE))"
        return f"NOT coalesce(list_contains({missing}, {number}), false)"

    def time_text(self, columns: list[str]) -> str:
        return "(" + " || '-' || ".join(map(self.text, columns)) + ")"

    def time(self, text: str) -> Time:
        """It repeats `text` many times, so over many rows that should be a column's name."""
        if self.files.time_format:
            return self._formatted_time(text, self.files.time_format)
        year = f"regexp_full_match({text}, '\\d{{4}}')"
        month = f"regexp_full_match({text}, '\\d{{4}}[-/]\\d\\d?')"
        full = f"""(CASE WHEN regexp_full_match({text}, '{ISO_TIME}') THEN {text}
            WHEN {year} THEN {text} || '-01-01'
            WHEN {month} THEN replace({text}, '/', '-') || '-01' END)"""
        # Most times are spelled like this, and need no regular expression.
        plain = f"(strlen({text}) = 19 AND {text} LIKE '____-__-_____:__:__')"
        wall_clock = f"""try_cast(if({plain}, {text}, regexp_replace({full}, '{OFFSET}', '\\1'))
            AS TIMESTAMP)"""
        has_offset = f"if({plain}, false, regexp_matches({text}, '{OFFSET}'))"
        return Time(
            text=text,
            wall_clock=wall_clock,
            instant=f"""(CASE WHEN {has_offset}
                THEN try_cast(regexp_replace({full}, '{OFFSET}', '\\1\\2') AS TIMESTAMPTZ)
                    ::TIMESTAMP ELSE {wall_clock} END)""",
            span=f"""(CASE WHEN strlen({text}) > 7 THEN INTERVAL 1 DAY
                WHEN {year} THEN INTERVAL 1 YEAR WHEN {month} THEN INTERVAL 1 MONTH
                ELSE INTERVAL 1 DAY END)""",
            has_clock=f"contains({text}, ':')",
            has_offset=has_offset,
        )

    @staticmethod
    def _formatted_time(text: str, pattern: str) -> Time:
        # Spreadsheets drop the time of day from some rows, so the date alone is tried as well.
        date_part = pattern.split("%H")[0].split("%I")[0].rstrip(" T,")
        parsed = f"try_strptime({text}, {text_list([pattern, date_part or pattern])})::TIMESTAMP"
        # strptime's %Y would take the 20 of 03/04/20 as the year 20.
        instant = f"(CASE WHEN year({parsed}) >= 1000 THEN {parsed} END)"
        has_day = any(f"%{code}" in pattern for code in ("d", "-d", "j", "c", "x"))
        has_month = any(f"%{code}" in pattern for code in ("m", "-m", "b", "B"))
        unit = "DAY" if has_day else "MONTH" if has_month else "YEAR"
        has_clock = f"({date_part != pattern} AND try_strptime({text}, {literal(pattern)}) NOTNULL)"
        has_offset = f"regexp_matches({text}, '{OFFSET}')"
        wall_clock = instant
        if pattern.endswith("%z"):
            local = f"regexp_replace({text}, '{OFFSET}', '\\1')"
            clock = f"try_strptime({local}, {literal(pattern.removesuffix('%z').rstrip())})"
            wall_clock = f"(CASE WHEN {instant} NOTNULL THEN coalesce({clock}, {instant}) END)"
        return Time(text, wall_clock, instant, f"INTERVAL 1 {unit}", has_clock, has_offset)


def unreadable(db: Connection, relation: str, text: str, parsed: str) -> list[str]:
    """The commonest texts that are present and could not be parsed."""
    return first_column(
        db,
        f"""SELECT {text} FROM {relation} WHERE {text} IS NOT NULL AND {parsed} IS NULL
            GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 5""",
    )


def require_times(
    db: Connection, relation: str, text: str, parsed: str, key: str = "data.time"
) -> None:
    if examples := unreadable(db, relation, text, parsed):
        raise StudyError(
            f"{key}: {listed(examples)} cannot be read as a time. Set `time_format` under "
            "`data`, as in '%d/%m/%Y %H:%M' or '%m/%d/%Y', or list such values under `missing`."
        )


def not_numbers(key: str, column: str, examples: list[str], decimal: str | None) -> StudyError:
    fix = (
        "Set `decimal: ','` under `data` if that is a decimal comma, or else"
        if decimal != "," and any("," in example for example in examples)
        else "List such values under `data.missing`, or"
    )
    return StudyError(
        f"{key}: the column {literal(column)} holds numbers, but also {listed(examples)}. "
        f"{fix} convert them in `data.query`. A column of codes belongs under `code_columns`."
    )


def id_type(db: Connection, relation: str, text: str) -> str:
    """Ids stay text unless every one is a plain integer, so that 007 and 7 are two patients."""
    lossless = f"bool_and({text} IS NOT DISTINCT FROM try_cast({text} AS BIGINT)::VARCHAR)"
    return "BIGINT" if first_column(db, f"SELECT {lossless} FROM {relation}")[0] else "VARCHAR"
