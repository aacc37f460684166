"""SQL that reads a cell of a flat file as text, a number or a time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded
from ehrdrift.sql import Connection, first_column, identifier, literal, text_list
from ehrdrift.study.data import FlatFiles

ALWAYS_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "\\N")
BLANKS = "' ' || chr(0) || chr(9) || chr(10) || chr(13) || chr(8203) || chr(65279)"
# DuckDB alone would read 03/04/20 as the year 3, and the PM of 01:05 PM as a time zone.
ISO_TIME = r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[-+]\d\d(:?\d\d)?)$"
# Also <0.1, > 89, 98,6, $5 and 12 %: a person reads those as numbers, so they are no categories.
NUMBER_LIKE = r"[<>=~≤≥$€£\pZ]*[-+−]?[\d.,'’\pZ]*\d([eE][-+]?\d+)?\pZ?[%€]?"  # noqa: RUF001
THOUSANDS_MARKS = {",": ",", ".": "[.]", " ": " ", "'": "['’]"}  # noqa: RUF001
# Spreadsheets write numbers of 12 digits or more so, and keep only the first few.
ROUNDED_ID = r"\d([.,]\d+)?[eE]\+(1[1-9]|[2-9]\d)"


def finite(number: str) -> str:
    """NULL past what single precision holds."""
    return f"(CASE WHEN abs({number}) < 1e38 THEN {number} END)"


def _grouped(mark: str, decimal: str) -> str:
    """A pattern for a number with that thousands mark. Its second group is the fraction."""
    return rf"[-+]?[1-9]\d{{0,2}}({THOUSANDS_MARKS[mark]}\d{{3}})+([{decimal}]\d+)?"


def _may_be_padded(cell: str) -> str:
    """Tidying Unicode is slow, and few cells need it."""
    return f"strlen({cell}) != length({cell}) OR {cell} < '!' OR right({cell}, 1) < '!'"


def _tidied(cell: str) -> str:
    return f"trim(nfc_normalize(regexp_replace({cell}, '\\p{{Zs}}', ' ', 'g')), {BLANKS})"


def unpadded(column: str) -> str:
    """Also with plain spaces and composed accents."""
    cell = f"{identifier(column)}::VARCHAR"
    return f"if({_may_be_padded(cell)}, {_tidied(cell)}, {cell})"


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
        """A cell without its padding, or the `.0` that whole numbers gain beside an empty cell."""
        cell = f"{identifier(column)}::VARCHAR"

        def whole(text: str) -> str:
            return self._unless_missing(f"regexp_replace({text}, '^(-?\\d+)\\.0$', '\\1')")

        return f"""(CASE WHEN {_may_be_padded(cell)} THEN {whole(_tidied(cell))}
            WHEN ends_with({cell}, '.0') THEN {whole(cell)}
            ELSE {self._unless_missing(cell)} END)"""

    def _unless_missing(self, text: str) -> str:
        absent = f"list_contains({text_list(self.missing)}, {text})"
        # Categories ignore case, so the study's own words must too.
        if words := [word.lower() for word in self.files.missing if word.lower() != word.upper()]:
            absent += f" OR list_contains({text_list(words)}, lower({text}))"
        return f"CASE WHEN NOT ({absent}) THEN {text} END"

    def number(self, text: str) -> str:
        """NULL where the text is not a finite number."""
        # DuckDB would read the age band 18_24 as 1824.
        plain = f"if(contains({text}, '_'), NULL, {self.respelled_number(text)})"
        return finite(f"try_cast({plain} AS DOUBLE)")

    def respelled_number(self, text: str) -> str:
        """With a decimal point, and no thousands separators."""
        decimal = self.files.decimal or "."
        if mark := self.files.thousands:
            text = f"""if(regexp_full_match({text}, {literal(_grouped(mark, decimal))}),
                regexp_replace({text}, {literal(THOUSANDS_MARKS[mark])}, '', 'g'), {text})"""
        if decimal == ",":
            # Swapping the marks makes 1.234 unreadable instead of a thousand times too small.
            text = f"translate({text}, ',.', '.,')"
        return text

    def is_recorded(self, number: str) -> str:
        """False for a number that `missing` names, however it is spelled, as in -9.00."""
        if not self.files.missing:
            return "true"
        texts = self.files.missing
        if self.files.decimal == ",":
            texts = tuple(text.replace(",", ".") for text in texts)
        missing = f"{text_list(texts)}.list_transform(lambda x: try_cast(x AS DOUBLE))"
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


def not_numbers(key: str, column: str, examples: list[str], files: FlatFiles) -> StudyError:
    return StudyError(
        f"{key}: the column {literal(column)} holds numbers, but also {listed(examples)}. "
        f"{_number_fix(examples[0], files)}"
    )


def _number_fix(example: str, files: FlatFiles) -> str:
    for mark in THOUSANDS_MARKS:
        if found := re.fullmatch(_grouped(mark, ".,"), example):
            fix = f'Set `thousands: "{mark}"` under `data` if that mark groups thousands'
            if mark in ",." and not found[2] and example.count(mark) == 1:
                fix += f', or `decimal: "{mark}"` if it marks decimals'
            return f"{fix}."
    other = "." if files.decimal == "," else ","
    if re.fullmatch(rf"[-+]?\d*[{other}]\d+", example):
        return (
            f'Set `decimal: "{other}"` under `data` if all numbers have that decimal mark, or '
            "else convert them in `data.query`."
        )
    return (
        "List such values under `data.missing`, or convert them in `data.query`. "
        "A column of codes belongs under `code_columns`."
    )


def id_type(db: Connection, relation: str, text: str, key: str) -> str:
    """Ids stay text unless every one is a plain integer, so that 007 and 7 are two patients."""
    lossless = f"bool_and({text} IS NOT DISTINCT FROM try_cast({text} AS BIGINT)::VARCHAR)"
    if first_column(db, f"SELECT {lossless} FROM {relation}")[0]:
        return "BIGINT"
    refuse_rounded_ids(db, relation, text, key)
    return "VARCHAR"


def refuse_rounded_ids(db: Connection, relation: str, text: str, key: str) -> None:
    rounded = f"contains({text}, '+') AND regexp_full_match({text}, '{ROUNDED_ID}')"
    if found := first_column(db, f"SELECT {text} FROM {relation} WHERE {rounded} LIMIT 1"):
        raise StudyError(
            f"{key}: ids such as {listed(found)} have lost their last digits, so different ones "
            "look alike. Export that column again as text."
        )
