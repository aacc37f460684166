"""DuckDB connections, and the quoting that keeps users' text from becoming SQL."""

import glob
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import duckdb

from ehrdrift.threads import job_threads

Connection = duckdb.DuckDBPyConnection

MEMORY_LIMIT = "1400MB"  # larger work spills to disk


@contextmanager
def connect() -> Iterator[Connection]:
    with (
        TemporaryDirectory(prefix="ehrdrift-") as spill,
        duckdb.connect(
            config={
                "threads": job_threads(),
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": spill,
                "autoinstall_known_extensions": False,
            }
        ) as db,
    ):
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        db.execute("SET parquet_metadata_cache = true")
        yield db


def scratch_folder(db: Connection) -> Path:
    """A new folder, which is removed when the connection closes."""
    return Path(mkdtemp(dir=scalar(db, "SELECT current_setting('temp_directory')")))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    if isinstance(value, timedelta):
        return f"to_seconds({value.total_seconds()})"
    if isinstance(value, date):
        return f"TIMESTAMP '{value.isoformat()}'"
    return "'" + str(value).replace("'", "''") + "'"


def text_list(values: Iterable[object]) -> str:
    return _list(map(str, values), "VARCHAR")


def numbers_list(values: Iterable[int]) -> str:
    return _list(values, "INTEGER")


def _list(values: Iterable[object], kind: str) -> str:
    """As JSON, which parses far quicker than a long list of literals."""
    return f"{literal(json.dumps(list(values), ensure_ascii=False))}::JSON::{kind}[]"


def is_in(expression: str, values: Iterable[object]) -> str:
    """A membership test that runs as a hash join, however many values there are."""
    return f"{expression} IN (SELECT unnest({text_list(values)}))"


def replaced(expression: str, replacements: Mapping[str, str]) -> str:
    """The text, or what `replacements` gives for it."""
    if not replacements:
        return expression
    old, new = text_list(replacements), text_list(replacements.values())
    return f"coalesce(({new})[list_position({old}, {expression})], {expression})"


def file_literal(file: Path | str) -> str:
    """For reading. DuckDB takes a path for a pattern, so `a[1].csv` would read `a1.csv`."""
    return literal(glob.escape(str(file)))


def scan(file: Path) -> str:
    """A Parquet file, whatever its folders are called."""
    return f"read_parquet({file_literal(file)}, hive_partitioning = false)"


def first_column(db: Connection, query: str) -> list[Any]:
    return [row[0] for row in db.execute(query).fetchall()]


def scalar(db: Connection, query: str) -> Any:
    return first_column(db, query)[0]
