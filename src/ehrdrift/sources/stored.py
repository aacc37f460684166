"""Where a source's rows are kept. MEDS stays where it is; any other format is parsed once."""

import json
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.sql import Connection, literal, scan
from ehrdrift.study.data import EventData, TableFolder

COPY, LINK = "events.parquet", "events.json"
DAY_END = "INTERVAL 1 DAY - INTERVAL 1 MICROSECOND"


def copy_rows(db: Connection, rows: str, folder: Path) -> None:
    db.execute("SET preserve_insertion_order = false")
    db.execute(f"COPY ({rows}) TO {literal(folder / COPY)}; RESET preserve_insertion_order")


def link_rows(rows: str, files: list[Path], folder: Path) -> None:
    link = {"rows": rows, "files": {str(file): _stamp(file) for file in files}}
    (folder / LINK).write_text(json.dumps(link), encoding="utf-8")


def create_events(db: Connection, data: EventData, folder: Path) -> None:
    """Create the views `stored_rows` and `events`, which are in no order.

    An event's `latest` is the last moment at which it can have happened.
    """
    # `exact` says how to read a stamp of midnight, which a source of whole tables knows itself.
    exact = data.midnight == "exact" and not isinstance(data, TableFolder)
    rows = _linked(folder) if data.IS_MEDS else f"FROM {scan(folder / COPY)}"
    db.execute(f"""
        CREATE VIEW stored_rows AS {rows};
        CREATE VIEW events AS
        SELECT subject_id, time, code, numeric_value, unit, end_time, available,
            CASE WHEN date_only AND NOT {exact} THEN time + {DAY_END} ELSE time END AS latest
        FROM stored_rows WHERE left_out IS NULL""")


def _linked(folder: Path) -> str:
    link = json.loads((folder / LINK).read_text(encoding="utf-8"))
    for file, stamp in link["files"].items():
        if _stamp(Path(file)) != stamp:
            raise StudyError(f"data.path: '{file}' changed while the study ran. Run it again.")
    return str(link["rows"])


def _stamp(file: Path) -> list[int]:
    return [(stat := file.stat()).st_size, stat.st_mtime_ns] if file.exists() else []
