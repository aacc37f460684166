"""Where a source's rows are kept. The user's MEDS stays in place; the rest is copied once."""

from pathlib import Path

from ehrdrift.sql import Connection, literal, scan
from ehrdrift.study.data import EventData, MedsData, TableFolder

COPY, LINK = "events.parquet", "events.sql"
DAY_END = "INTERVAL 1 DAY - INTERVAL 1 MICROSECOND"


def copy_rows(db: Connection, rows: str, folder: Path) -> None:
    db.execute("SET preserve_insertion_order = false")
    db.execute(f"COPY ({rows}) TO {literal(folder / COPY)}; RESET preserve_insertion_order")


def link_rows(rows: str, folder: Path) -> None:
    (folder / LINK).write_text(rows, encoding="utf-8")


def create_events(db: Connection, data: EventData, folder: Path) -> None:
    """Create the views `stored_rows` and `events`, which are in no order.

    An event's `latest` is the last moment at which it can have happened.
    """
    # `exact` says how to read a stamp of midnight, which a source of whole tables knows itself.
    exact = data.midnight == "exact" and not isinstance(data, TableFolder)
    linked = isinstance(data, MedsData)
    rows = (folder / LINK).read_text(encoding="utf-8") if linked else f"FROM {scan(folder / COPY)}"
    db.execute(f"""
        CREATE VIEW stored_rows AS {rows};
        CREATE VIEW events AS
        SELECT subject_id, time, code, numeric_value, unit, end_time, available,
            CASE WHEN date_only AND NOT {exact} THEN time + {DAY_END} ELSE time END AS latest
        FROM stored_rows WHERE left_out IS NULL""")
