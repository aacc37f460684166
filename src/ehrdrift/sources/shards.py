"""Stores one shard of any event source as MEDS, with the time at which each event is known.

A source is a function (db, data, files) that returns a query for subject_id, time, code,
numeric_value and at_midnight. Stored events gain `latest`, the last moment at which they can
have happened, and `known_at`, the first at which a model can see them.
"""

from pathlib import Path

from pydantic import validate_call

from ehrdrift.errors import StudyError
from ehrdrift.registry import EVENT_SOURCES, load
from ehrdrift.sources.concepts import Concepts
from ehrdrift.sources.stays import create_stays
from ehrdrift.sql import Connection, connect, first_column, literal, scalar
from ehrdrift.study.data import AnyEventData, EventData

DAY_END = "INTERVAL 1 DAY - INTERVAL 1 MICROSECOND"


@validate_call
def store_shard(data: AnyEventData, shard: int, files: list[Path], destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    files = [found for file in files for found in sorted(file.glob("data/*.parquet")) or [file]]
    with connect() as db:
        source = load(EVENT_SOURCES[data.format])(db, data, files)
        _create_dated(db, source, data, shard)
        concepts = Concepts(data, first_column(db, "SELECT code FROM codes"))
        create_stays(db, "stays", concepts.condition("admission"), concepts.condition("discharge"))
        events = f"""
            SELECT subject_id, time, code, numeric_value, latest, latest AS known_at
            FROM dated WHERE NOT {concepts.condition("billing")}
            UNION ALL ({_billing_events(concepts)})"""
        for name, query in {
            "events": f"FROM ({events}) ORDER BY subject_id, time NULLS FIRST, code, numeric_value",
            "stays": "FROM stays",
            "codes": "FROM codes",
        }.items():
            db.execute(f"COPY ({query}) TO {literal(destination / f'{name}.parquet')}")


def _create_dated(db: Connection, source: str, data: EventData, shard: int) -> None:
    date_only = "at_midnight" if data.midnight == "date_only" else "false"
    in_shard = f"hash(subject_id) % {data.shards} = {shard}" if data.shards > 1 else "true"
    db.execute(f"""
        CREATE VIEW dated AS
        SELECT *, CASE WHEN {date_only} THEN time + {DAY_END} ELSE time END AS latest
        FROM ({source}) WHERE {in_shard};

        CREATE TABLE codes AS
        SELECT code, count(*) AS events, count(time) AS timed, count(numeric_value) AS valued,
            count(subject_id) AS owned, min(time) AS earliest, max(latest) AS latest
        FROM dated GROUP BY code""")
    if broken := scalar(db, "SELECT sum(if(code IS NULL, events, events - owned)) FROM codes"):
        raise StudyError(
            f"data.path: {broken:,} events have no subject or no code. Fill them in or remove them."
        )


def _billing_events(concepts: Concepts) -> str:
    """Codes are assigned after a stay, whatever moment of it they are stamped with."""
    return f"""
        SELECT subject_id, time, code, numeric_value, latest,
            CASE WHEN start IS NULL THEN latest
                -- A stay with no discharge has not been coded, unless a later stay proves it over.
                ELSE greatest(latest, coalesce(finish, next_start, 'infinity')) END
        FROM (FROM dated WHERE {concepts.condition("billing")}) billed
        ASOF LEFT JOIN (
            SELECT subject_id AS patient, start, finish,
                lead(start) OVER (PARTITION BY subject_id ORDER BY start) AS next_start
            FROM stays
        ) ON subject_id = patient AND latest >= start"""
