"""Events in flat files, one a row."""

from pathlib import Path

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import find_column
from ehrdrift.sources.cells import (
    NUMBER_LIKE,
    Cells,
    id_type,
    not_numbers,
    require_times,
    unpadded,
    unreadable,
)
from ehrdrift.sources.date_spellings import respelled
from ehrdrift.sources.flat_files import no_rows, open_cells
from ehrdrift.sql import Connection, first_column, literal, scalar
from ehrdrift.study.data import LongTableData


def read(db: Connection, data: LongTableData, files: list[Path]) -> str:
    with open_cells(db, data) as (columns, cells):
        _create_parsed(db, cells, _texts(data, cells, columns), "time_text")
    if not first_column(db, "SELECT 1 FROM parsed LIMIT 1"):
        raise no_rows(data)
    if unreadable(db, "parsed", "time_text", "time"):
        if cells.may_respell(data.time) and (
            in_order := respelled(db, "parsed", "time_text", "data.time")
        ):
            texts = "SELECT subject_id, code, time_text, value_text FROM parsed"
            _create_parsed(db, cells, texts, in_order)
        require_times(db, "parsed", "time_text", "time")
    if coarse := first_column(
        db, "SELECT time_text FROM parsed WHERE coarse AND time NOTNULL LIMIT 1"
    ):
        raise StudyError(f"data.time: an event needs at least a day, but found {listed(coarse)}.")
    local = "time::TIME != TIME '00:00:00' AND NOT has_offset"
    if scalar(db, f"SELECT bool_or(has_offset) AND bool_or({local}) FROM parsed"):
        raise StudyError(
            "data.time: some times have a UTC offset and others have none, so their order is "
            "unknown. Write them all one way, in the file or in `data.query`."
        )
    # A code with no numbers at all has a text value; one that mixes the two has lost some.
    numeric = f"""(FROM parsed WHERE code IN
        (SELECT code FROM parsed WHERE regexp_full_match(value_text, {literal(NUMBER_LIKE)})))"""
    if examples := unreadable(db, numeric, "value_text", "number"):
        raise not_numbers("data.value", str(data.value), examples, cells.files.decimal)
    return f"""
        SELECT subject_id::{id_type(db, "parsed", "subject_id")} AS subject_id, time,
            CASE WHEN number IS NULL AND value_text IS NOT NULL AND time IS NULL
                THEN code || '//' || value_text ELSE code END AS code,
            CASE WHEN {cells.is_recorded("number")} THEN number::FLOAT END AS numeric_value,
            wall_clock::TIME = TIME '00:00:00' AS date_only
        FROM parsed WHERE subject_id NOTNULL OR code NOTNULL OR time NOTNULL"""


def _texts(data: LongTableData, cells: Cells, columns: list[str]) -> str:
    written = cells.time_text([find_column(name, columns, "data.time") for name in data.time])
    value = cells.text(find_column(data.value, columns, "data.value")) if data.value else "NULL"
    return f"""
        SELECT {cells.text(find_column(data.subject, columns, "data.subject"))} AS subject_id,
            -- NA is sodium here, and 428.0 is not 428, so a code is taken as it is written.
            nullif({unpadded(find_column(data.code, columns, "data.code"))}, '') AS code,
            {written} AS time_text, {value}::VARCHAR AS value_text
        FROM cells"""


def _create_parsed(db: Connection, cells: Cells, texts: str, spelling: str) -> None:
    time = cells.time("spelling")
    db.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        SELECT * EXCLUDE (spelling), {time.instant} AS time, {time.wall_clock} AS wall_clock,
            {time.span} > INTERVAL 1 DAY AS coarse, {time.has_offset} AS has_offset,
            {cells.number("value_text")} AS number
        FROM (SELECT *, {spelling} AS spelling FROM ({texts}))""")
