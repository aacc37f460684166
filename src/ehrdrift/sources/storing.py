"""Prepares any event source for the jobs that follow: its events, stays, codes and row counts.

A source is a function (db, data, files) that returns a query for `subject_id`, `time`, `code` and
any of OPTIONAL_COLUMNS. It may also fill the table `names` (code, name), or replace it with a view
over `codes`, which is filled later. Rows that it drops as copies are counted in the table `copies`.
"""

from pathlib import Path

from pydantic import validate_call

from ehrdrift.errors import StudyError
from ehrdrift.registry import EVENT_SOURCES, load
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sources.meds import plain_errors
from ehrdrift.sources.stays import create_stays
from ehrdrift.sources.stored import copy_rows, create_events, interpret_rows, link_rows
from ehrdrift.sql import Connection, connect, first_column, literal, scalar
from ehrdrift.study.data import AnyEventData, MedsData

OPTIONAL_COLUMNS = {
    "numeric_value": "FLOAT",
    "unit": "VARCHAR",
    "date_only": "BOOLEAN",  # the time of day is unknown, unless this code is charted at midnight
    "no_clock": "BOOLEAN",  # a `date_only` row has no time of day in the source, not even midnight
    "billed": "BOOLEAN",  # a billing code, whatever its family
    "available": "TIMESTAMP",  # when the result was filed, if later than `time`
    "end_time": "TIMESTAMP",  # of an interval; for outcomes alone, since it lies in the future
    "stay": "VARCHAR",  # the id that an admission shares with its discharge
    "source": "VARCHAR",  # the table; null on further events from one row, so that each counts once
    "left_out": "VARCHAR",  # why the row gives no event
}
SUMMARIES = {
    "stays": "SELECT 'hospital' AS kind, * FROM hospital UNION ALL SELECT 'icu', * FROM icu",
    "codes": """FROM codes
        LEFT JOIN (
            SELECT coalesce(moved_to, code) AS code, min(name) AS name
            FROM names LEFT JOIN moved USING (code) GROUP BY ALL
        ) USING (code)""",
    "rows": """SELECT source, left_out, count(*) AS rows, count(DISTINCT subject_id) AS patients
        FROM stored_rows WHERE source NOTNULL GROUP BY ALL
        UNION ALL SELECT source, 'a copy of a row in another file', rows, patients
        FROM copies WHERE rows > 0""",
}


@validate_call
def store_events(data: AnyEventData, files: list[Path], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    files = [found for file in files for found in sorted(file.glob("data/*.parquet")) or [file]]
    with connect() as db, plain_errors():
        db.execute("CREATE TABLE names (code VARCHAR, name VARCHAR)")
        db.execute("CREATE TABLE codes (code VARCHAR)")
        db.execute("CREATE TEMP TABLE copies (source VARCHAR, rows BIGINT, patients BIGINT)")
        rows = _with_all_columns(db, load(EVENT_SOURCES[data.format])(db, data, files))
        # MEDS that had to be converted is in the view `parsed`, which ends with this job.
        if isinstance(data, MedsData) and "parsed" not in first_column(db, "SHOW TABLES"):
            link_rows(rows, destination)
        else:
            copy_rows(db, rows, destination)
        interpret_rows(db, data, destination)
        create_events(db, data, destination)
        _count_codes(db)
        create_stays(db, Concepts.stored(db, data))
        for name, query in SUMMARIES.items():
            db.execute(f"COPY ({query}) TO {literal(destination / f'{name}.parquet')}")


def _with_all_columns(db: Connection, source: str) -> str:
    given = db.sql(source).columns
    optional = (
        f"{name if name in given else 'NULL'}::{kind} AS {name}"
        for name, kind in OPTIONAL_COLUMNS.items()
    )
    return f"SELECT subject_id, time, code, {', '.join(optional)} FROM ({source})"


def _count_codes(db: Connection) -> None:
    db.execute("""
        CREATE OR REPLACE TABLE codes AS
        SELECT code, count(*) AS events, count(time) AS timed, count(numeric_value) AS valued,
            count(subject_id) AS owned, min(time) AS earliest, max(latest) AS latest
        FROM events GROUP BY code""")
    if broken := scalar(db, "SELECT sum(if(code IS NULL, events, events - owned)) FROM codes"):
        raise StudyError(
            f"data.path: {broken:,} events have no subject or no code. Fill them in or remove them."
        )
