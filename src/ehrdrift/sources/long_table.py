"""Events in flat files, one a row."""

from datetime import date
from pathlib import Path

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import find_column
from ehrdrift.sources.cells import (
    NUMBER_LIKE,
    Cells,
    Time,
    id_type,
    not_numbers,
    unpadded,
    unreadable,
)
from ehrdrift.sources.flat_files import no_rows, open_cells
from ehrdrift.sources.times import create_times
from ehrdrift.sql import Connection, first_column, literal, scalar
from ehrdrift.study.data import LongTableData


def read(db: Connection, data: LongTableData, files: list[Path]) -> str:
    with open_cells(db, data) as (columns, cells):
        times = [find_column(name, columns, "data.time") for name in data.time]
        texts = _texts(data, cells, columns, times)
        create_times(db, cells, "parsed", texts, _readings, times, "data.time")
    if not first_column(db, "SELECT 1 FROM parsed LIMIT 1"):
        raise no_rows(data)
    _require_order(db, data)
    # A code with no numbers at all has a text value; one that mixes the two has lost some.
    numeric = f"""(FROM parsed WHERE code IN
        (SELECT code FROM parsed WHERE regexp_full_match(value_text, {literal(NUMBER_LIKE)})))"""
    if examples := unreadable(db, numeric, "value_text", "number"):
        raise not_numbers("data.value", str(data.value), examples, cells.files)
    ids = id_type(db, "parsed", "subject_id", "data.subject")
    return f"""
        SELECT subject_id::{ids} AS subject_id, time,
            CASE WHEN number IS NULL AND value_text IS NOT NULL AND time IS NULL
                THEN code || '//' || value_text ELSE code END AS code,
            CASE WHEN {cells.is_recorded("number")} THEN number::FLOAT END AS numeric_value,
            wall_clock::TIME = TIME '00:00:00' AS date_only
        FROM parsed WHERE subject_id NOTNULL OR code NOTNULL OR time NOTNULL"""


def _texts(data: LongTableData, cells: Cells, columns: list[str], times: list[str]) -> str:
    value = cells.text(find_column(data.value, columns, "data.value")) if data.value else "NULL"
    return f"""SELECT *, {cells.number("value_text")} AS number FROM (
        SELECT {cells.text(find_column(data.subject, columns, "data.subject"))} AS subject_id,
            -- NA is sodium here, and 428.0 is not 428, so a code is taken as it is written.
            nullif({unpadded(find_column(data.code, columns, "data.code"))}, '') AS code,
            {cells.time_text(times)} AS text, {value}::VARCHAR AS value_text
        FROM cells)"""


def _readings(time: Time) -> dict[str, str]:
    return {
        "time": time.instant,
        "wall_clock": time.wall_clock,
        "coarse": f"{time.span} > INTERVAL 1 DAY",
        "has_offset": time.has_offset,
    }


def _require_order(db: Connection, data: LongTableData) -> None:
    if coarse := first_column(db, "SELECT text FROM parsed WHERE coarse AND time NOTNULL LIMIT 1"):
        raise StudyError(f"data.time: an event needs at least a day, but found {listed(coarse)}.")
    local = "time::TIME != TIME '00:00:00' AND NOT has_offset"
    if scalar(db, f"SELECT bool_or(has_offset) AND bool_or({local}) FROM parsed"):
        raise StudyError(
            "data.time: some times have a UTC offset and others have none, so their order is "
            "unknown. Write them all one way, in the file or in `data.query`."
        )
    # strptime puts a birth in '50 in 2050. Appointments may lie a little ahead.
    future = f"SELECT text FROM parsed WHERE year(time) > {date.today().year + 1} LIMIT 1"
    if "%y" in (data.time_format or "") and (found := first_column(db, future)):
        raise StudyError(
            f"data.time_format: '%y' reads years up to 68 as 20xx, which puts {listed(found)} in "
            "the future. Export the years with four digits."
        )
