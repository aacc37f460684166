"""Stores one shard of any event source as MEDS, with the time at which each event is known.

A source is a function (db, data, files) that returns a query for `subject_id`, `time`, `code` and
any of OPTIONAL_COLUMNS. It may also fill the table `names` (code, name), or replace it with a view
over `codes`, which is filled later. Stored events gain `latest`, the last moment at which they can
have happened, and `known_at`, the first at which a model can see them.
"""

from pathlib import Path

from pydantic import validate_call

from ehrdrift.errors import StudyError
from ehrdrift.registry import EVENT_SOURCES, load
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sources.folder_tables import plain_errors
from ehrdrift.sources.stays import create_stays
from ehrdrift.sql import Connection, connect, first_column, literal, scalar
from ehrdrift.study.data import AnyEventData, EventData, TableFolder

OPTIONAL_COLUMNS = {
    "numeric_value": "FLOAT",
    "unit": "VARCHAR",
    "date_only": "BOOLEAN",  # the time of day is unknown
    "available": "TIMESTAMP",  # when the result was filed, if later than `time`
    "end_time": "TIMESTAMP",  # of an interval; for outcomes alone, since it lies in the future
    "source": "VARCHAR",  # the table; null on further events from one row, so that each counts once
    "left_out": "VARCHAR",  # why the row gives no event
}
DAY_END = "INTERVAL 1 DAY - INTERVAL 1 MICROSECOND"


@validate_call
def store_shard(data: AnyEventData, shard: int, files: list[Path], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    files = [found for file in files for found in sorted(file.glob("data/*.parquet")) or [file]]
    staged = destination / "staged.parquet"
    with connect() as db, plain_errors():
        db.execute("CREATE TABLE names (code VARCHAR, name VARCHAR)")
        db.execute("CREATE TABLE codes (code VARCHAR)")
        rows = _shard_rows(db, load(EVENT_SOURCES[data.format])(db, data, files), data, shard)
        if isinstance(data, TableFolder):
            # The rows are read several times below, and parsing them is the dear part.
            db.execute("SET preserve_insertion_order = false")
            db.execute(f"COPY ({rows}) TO {literal(staged)}; RESET preserve_insertion_order")
            rows = f"FROM read_parquet({literal(staged)}, hive_partitioning = false)"
        _create_dated(db, rows, data)
        concepts = Concepts(data, first_column(db, "SELECT code FROM codes"))
        for kind, prefix in (("hospital", ""), ("icu", "icu_")):
            ends = (concepts.condition(prefix + end) for end in ("admission", "discharge"))
            create_stays(db, kind, *ends)
        for name, query in {
            "events": f"""FROM ({_with_known_at(concepts)})
                ORDER BY subject_id, time NULLS FIRST, code, numeric_value""",
            "stays": """SELECT 'hospital' AS kind, * FROM hospital
                UNION ALL SELECT 'icu', * FROM icu""",
            "codes": """FROM codes
                LEFT JOIN (SELECT code, min(name) AS name FROM names GROUP BY code) USING (code)""",
            "rows": f"""SELECT source, left_out, count(*) AS rows,
                count(DISTINCT subject_id) AS patients FROM ({rows})
                WHERE source NOTNULL GROUP BY ALL""",
        }.items():
            db.execute(f"COPY ({query}) TO {literal(destination / f'{name}.parquet')}")
    staged.unlink(missing_ok=True)


def _shard_rows(db: Connection, source: str, data: EventData, shard: int) -> str:
    given = db.sql(source).columns
    optional = (
        f"{name if name in given else 'NULL'}::{kind} AS {name}"
        for name, kind in OPTIONAL_COLUMNS.items()
    )
    in_shard = f"hash(subject_id) % {data.shards} = {shard}" if data.shards > 1 else "true"
    return f"SELECT subject_id, time, code, {', '.join(optional)} FROM ({source}) WHERE {in_shard}"


def _create_dated(db: Connection, rows: str, data: EventData) -> None:
    # `exact` says how to read a stamp of midnight, which a source of whole tables knows itself.
    exact = data.midnight == "exact" and not isinstance(data, TableFolder)
    db.execute(f"""
        CREATE VIEW dated AS
        SELECT *, CASE WHEN date_only AND NOT {exact} THEN time + {DAY_END} ELSE time END AS latest
        FROM ({rows}) WHERE left_out IS NULL;

        CREATE OR REPLACE TABLE codes AS
        SELECT code, count(*) AS events, count(time) AS timed, count(numeric_value) AS valued,
            count(subject_id) AS owned, min(time) AS earliest, max(latest) AS latest
        FROM dated GROUP BY code""")
    if broken := scalar(db, "SELECT sum(if(code IS NULL, events, events - owned)) FROM codes"):
        raise StudyError(
            f"data.path: {broken:,} events have no subject or no code. Fill them in or remove them."
        )


def _with_known_at(concepts: Concepts) -> str:
    """Billing codes are assigned after a stay, whatever moment of it they are stamped with."""
    kept = "subject_id, time, code, numeric_value, unit, end_time, latest"
    filed = "CASE WHEN time NOTNULL THEN greatest(latest, available) END"
    billing = concepts.condition("billing")
    return f"""
        SELECT {kept}, {filed} AS known_at FROM dated WHERE NOT {billing}
        UNION ALL
        SELECT {kept},
            CASE WHEN start IS NULL THEN {filed}
                -- A stay with no discharge has not been coded, unless a later stay proves it over.
                ELSE greatest({filed}, coalesce(finish, next_start, 'infinity')) END
        FROM (FROM dated WHERE {billing}) billed
        ASOF LEFT JOIN (
            SELECT subject_id AS patient, start, finish,
                lead(start) OVER (PARTITION BY subject_id ORDER BY start) AS next_start
            FROM hospital
        ) ON subject_id = patient AND latest >= start"""
