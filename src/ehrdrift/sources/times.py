"""Reads times on their local clock, in whichever spelling they have, or says why it cannot."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded
from ehrdrift.sources.cells import matches, texts
from ehrdrift.sql import Connection, identifier, literal, text_list
from ehrdrift.study.file_formats import FileFormat

OFFSET = r"Z|UTC|[-+]\d\d(?::?\d\d)?"
CLOCK = rf"(?:,? +|T|:)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?([AaPp][Mm])? ?({OFFSET})?$"
YEAR_FIRST = r"\d{4}([-/]\d\d?|[-/.]\d\d?[-/.]\d\d?)?|[12]\d{7}"
PATTERNS = (
    *(f"%d{mark}%m{mark}%Y" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%Y" for mark in "/.-"),
    *(f"%d{mark}{month}{mark}%Y" for mark in ("-", " ", "/", "") for month in ("%b", "%B")),
    *(f"{month} %d{mark} %Y" for mark in (",", "") for month in ("%b", "%B")),
)
# These are only ever suggested, since they hide both the century and the order.
SHORT_PATTERNS = (*(each.replace("%Y", "%y") for each in PATTERNS), "%y/%m/%d", "%y-%m-%d")
SERIAL = r"[1-7]\d{4}([.,]\d+)?"  # days since 1899, from 1927 to 2119
TIMESTAMP = pa.timestamp("us")


class Times(NamedTuple):
    time: pa.Array
    months: pa.Array
    """12 if only a year is written, 1 for a month, and otherwise 0."""
    has_clock: pa.Array
    """Whether a time of day is written, even if that is midnight."""
    ahead: pa.Array
    """Minutes ahead of UTC, or null where no offset is written."""


class TimeColumn:
    """One column of times. If its dates do not start with the year, all must share one pattern."""

    def __init__(
        self, db: Connection, name: str, key: str, files: Callable[[], Iterable[pa.Array]]
    ) -> None:
        """`files` gives the distinct days that each file writes, and is seldom called."""
        self.db, self.name, self.key, self.files = db, name, key, files
        self.pattern: str | None = None
        self.file = ""  # what a message calls the one that is being read

    def read(self, cells: pa.Array, style: FileFormat, file: str) -> Times:
        self.file = file
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return _stored(cells)
        if pa.types.is_string(cells.type) and not (style.time_format or style.missing):
            with suppress(pa.ArrowInvalid):  # most times are in ISO order, with no offset
                cells[:20].cast(TIMESTAMP)  # a cast that fails is slow, so others are met early
                return _local(cells.cast(TIMESTAMP), pc.greater(pc.binary_length(cells), 10))
        distinct = pc.dictionary_encode(texts(cells, style.with_decimal_point))
        text, found = distinct.dictionary, self._parse(distinct.dictionary, style.time_format)
        if found.time.null_count and not (style.time_format or self.pattern):
            self.pattern = self._only_pattern()
            found = self._parse(text, None)
        if unread := text.filter(found.time.is_null())[:5].to_pylist():
            raise self._unreadable(unread, style.time_format)
        # strptime puts a birth in '50 in 2050. Appointments may lie a little ahead.
        future = text.filter(pc.greater(pc.year(found.time), date.today().year + 1))
        if "%y" in (style.time_format or "") and len(future):
            raise StudyError(
                f"data.time_format: '%y' reads years up to 68 as 20xx, which puts '{future[0]}' in "
                "the future. Export the years with four digits."
            )
        return Times(*(column.take(distinct.indices) for column in found))

    def _parse(self, text: pa.Array, time_format: str | None) -> Times:
        reading = _formatted(time_format) if time_format else _recognised(self.pattern)
        query = f"""
            SELECT time::TIMESTAMP, months::TINYINT, has_clock, (if(zone[1] = '-', -1, 1) * CASE
                WHEN zone IN ('Z', 'UTC') THEN 0
                WHEN zone ~ '[-+].*' THEN 60 * zone[2:3]::INT + ('0' || ltrim(zone[4:], ':'))::INT
                END)::SMALLINT
            FROM (SELECT {reading} FROM spelled)"""
        return Times(*_over(self.db, text, query))

    def _only_pattern(self) -> str | None:
        # A file that is wholly in ISO order, such as one of Parquet, says nothing of the others.
        odd = [days for days in self.files() if matches(days, YEAR_FIRST).false_count]
        if not odd:
            return None
        days = pc.unique(pa.concat_arrays(odd)).sort()
        dates = _dates(self.db, days, PATTERNS)
        if fitting := [pattern for pattern, found in dates.items() if not found.null_count]:
            one, other = fitting[0], fitting[-1]
            if len(doubtful := days.filter(pc.not_equal(dates[one], dates[other]))):
                raise StudyError(
                    f"{self.key}: '{doubtful[0]}' may have its day or its month first, and no "
                    f"other date in '{self.name}' of {self.file} tells which. "
                    f"Set `time_format` under `data` to '{one}' or "
                    f"'{other}', followed by any time of day, as in ' %H:%M'."
                )
            return one
        by_day, by_month = (pc.coalesce(*list(dates.values())[n : n + 3]) for n in (0, 3))
        day_first = days.filter(pc.and_(by_day.is_valid(), by_month.is_null()))
        month_first = days.filter(pc.and_(by_month.is_valid(), by_day.is_null()))
        if len(day_first) and len(month_first):
            raise StudyError(
                f"{self.key}: in '{self.name}', '{day_first[0]}' has its day first and "
                f"'{month_first[0]}' its month, so no `time_format` fits both. Export the dates "
                "again in one order."
            )
        unread = days.filter(pc.invert(matches(days, YEAR_FIRST)))
        best = min(dates.values(), key=lambda found: found.null_count)
        if 2 * best.null_count < len(days):
            unread = days.filter(best.is_null())
        raise self._unreadable(unread.to_pylist(), None)

    def _unreadable(self, unread: list[str], time_format: str | None) -> StudyError:
        name = identifier(self.name)
        short = _dates(self.db, pa.array(unread), SHORT_PATTERNS)
        fitting = [literal(pattern) for pattern, found in short.items() if not found.null_count]
        if folded(self.name) in map(folded, unread):
            cause = (
                "That is a second header, which differs from the first. Keep the exports as "
                "separate files, and name them with a glob in `data.path`."
            )
        elif not any(re.search(r"\d", text) for text in unread):
            cause = "If that means no time, as in a row of totals, list it under `data.missing`."
        elif all(re.fullmatch(SERIAL, text) for text in unread):
            cause = (
                "These look like a spreadsheet's day numbers. Format them as dates and save again, "
                "or set `data.query` to: SELECT * REPLACE "
                f"(DATE '1899-12-30' + to_seconds(round({name} * 86400)) AS {name}) FROM data"
            )
        elif time_format:
            cause = f"It is no date of the form '{time_format}'. Correct it or `data.time_format`."
        elif fitting:
            cause = (
                "A year of two digits hides its century and its place. Set `time_format` under "
                f"`data`, with any time of day after it, to {' or '.join(fitting)}."
            )
        else:
            cause = (
                "No one spelling fits the whole column. Correct such values or list them under "
                "`data.missing`. If all are alike, set `time_format`, as in '%d/%m/%Y %H:%M'."
            )
        return StudyError(
            f"{self.key}: {listed(unread[:5])} cannot be read as a time, in '{self.name}' of "
            f"{self.file}. {cause}"
        )


def days_in(text: pa.Array) -> pa.Array:
    """What is written before any time of day."""
    return pc.replace_substring_regex(text, CLOCK, "")


def likely_dates(db: Connection, text: pa.Array) -> pa.Array:
    """Each text's date under any spelling that fits it alone, to tell dates from other columns."""
    days = days_in(text)
    [plain] = _over(db, days, f"SELECT if(strlen(text) > 4, {_date(None)}, NULL) FROM spelled")
    return pc.coalesce(plain, *_dates(db, days, (*PATTERNS, *SHORT_PATTERNS)).values())


def local_clock(cells: pa.Array) -> pa.Array:
    """Of dates or timestamps, with a zone or without."""
    if getattr(cells.type, "tz", None):
        # Arrow's own rules for daylight saving end in 2037, before the dates of shifted records.
        cells = pa.array(cells.to_pandas().dt.tz_localize(None))
    return cells.cast(TIMESTAMP, safe=False)


def _stored(cells: pa.Array) -> Times:
    found = _local(local_clock(cells), pa.repeat(pa.types.is_timestamp(cells.type), len(cells)))
    if not getattr(cells.type, "tz", None):
        return found
    ahead = pc.minutes_between(cells.cast(TIMESTAMP, safe=False), found.time)
    return found._replace(ahead=ahead.cast(pa.int16()))


def _local(time: pa.Array, has_clock: pa.Array) -> Times:
    months = pa.repeat(pa.scalar(0, pa.int8()), len(time))
    return Times(time, months, has_clock, pa.nulls(len(time), pa.int16()))


def _over(db: Connection, text: pa.Array, query: str) -> list[pa.Array]:
    """The columns of a query over `spelled`, which holds each `text` and its parts."""
    with db.cursor() as own:
        own.register("texts", pa.table({"text": text}))
        found = own.sql(f"""
            WITH spelled AS (
                SELECT text, regexp_replace(text, '{CLOCK}', '') AS day,
                    unnest(regexp_extract(text, '{CLOCK}', ['clock', 'half', 'zone']))
                FROM texts
            ) {query}""").to_arrow_table()
    return [column.combine_chunks() for column in found.columns]


def _dates(db: Connection, days: pa.Array, patterns: tuple[str, ...]) -> dict[str, pa.Array]:
    found = _over(db, days, f"SELECT {', '.join(map(_date, patterns))} FROM spelled")
    return dict(zip(patterns, found, strict=True))


def _date(pattern: str | None) -> str:
    """SQL for `day` as a date. With no pattern, it starts with the year."""
    if pattern:
        parsed = f"try_strptime(day, {literal(pattern)})::DATE"
        return f"if(year({parsed}) >= 1000, {parsed}, NULL)"  # %Y would take 03/04/20 as year 20
    return f"""try_cast(CASE WHEN NOT regexp_full_match(day, '{YEAR_FIRST}') THEN NULL
        WHEN strlen(day) = 4 THEN day || '-1-1'
        WHEN strlen(day) < 8 THEN replace(day, '/', '-') || '-1'
        WHEN day[5] >= '0' THEN concat_ws('-', day[:4], day[5:6], day[7:])
        ELSE translate(day, '/.', '--') END AS DATE)"""


def _recognised(pattern: str | None) -> str:
    day = f"coalesce({_date(None)}, {_date(pattern)})" if pattern else _date(None)
    halves = text_list(["%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%f%p"])
    return f"""{day} + CASE WHEN clock = '' THEN TIME '00:00'
            WHEN half = '' THEN try_cast(clock AS TIME)
            ELSE try_strptime(clock || upper(half), {halves})::TIME END AS time,
        CASE WHEN strlen(day) = 4 THEN 12 WHEN strlen(day) < 8 THEN 1 ELSE 0 END AS months,
        clock != '' AS has_clock, zone"""


def _formatted(pattern: str) -> str:
    # The zone is taken out first, since strptime would move the time to the machine's own.
    zone = rf"(:\d\d(?:\.\d+)?|[AaPp][Mm]|\d{{4}}) ?({OFFSET}|[A-Z][\pL/_]{{2,}})( \d{{4}})?$"
    local = re.sub(r" *%[zZ]", "", pattern)
    text = "text" if local == pattern else rf"regexp_replace(text, '{zone}', '\1\3')"
    # Spreadsheets drop the time of day from some rows, so the date alone is tried as well.
    day = re.split("%-?[HI]", local)[0].rstrip(" T,") or local
    parsed = f"try_strptime({text}, {text_list([local, day])})::TIMESTAMP"
    months = 0 if re.search("%-?[djcx]", local) else 1 if re.search("%-?[mbB]", local) else 12
    return f"""if(year({parsed}) >= 1000, {parsed}, NULL) AS time, {months} AS months,
        {day != local} AND try_strptime(text, {literal(day)}) IS NULL AS has_clock,
        if({local != pattern}, regexp_extract(text, '{zone}', 2), '') AS zone"""
