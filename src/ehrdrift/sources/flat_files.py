"""Reads CSV, TSV and Parquet files as text, and applies the study's query."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.cells import Cells
from ehrdrift.sql import Connection, identifier, literal
from ehrdrift.study.data import FlatFiles

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


@contextmanager
def open_flat_files(
    db: Connection, data: FlatFiles, keep_doubles: bool = False
) -> Iterator[list[str]]:
    """Create `cells`, with every column as text, and yield its column names. Scan it only once.

    `keep_doubles` spares Parquet's floating-point columns the slow trip to text and back.
    """
    kept = "DOUBLE" if keep_doubles and not data.query else "VARCHAR"
    scans = " UNION ALL BY NAME ".join(f"({_scan(db, file, data, kept)})" for file in data.files())
    try:
        if data.query:
            db.execute(f"CREATE TABLE cells AS {scans}")
            _count_unqueried(db, data)
            _apply_query(db, data, data.query)
        else:
            db.execute(f"CREATE VIEW cells AS {scans}")
        yield db.sql("FROM cells").columns
    except duckdb.InvalidInputException as error:
        raise _unreadable(data.path, error) from None


def no_rows(data: FlatFiles) -> StudyError:
    if data.query:
        return StudyError("data.query: it returns no rows. Loosen its conditions.")
    return StudyError(f"data.path: '{data.path}' has a header but no rows. Export it again.")


def _scan(db: Connection, file: Path, data: FlatFiles, kept: str) -> str:
    if not file.stat().st_size:
        raise StudyError(f"data.path: '{file}' is empty. Export it again.")
    if file.suffix.lower() in PARQUET_SUFFIXES:
        reader = f"read_parquet({literal(file)}, hive_partitioning = false)"
    else:
        chosen = {"delim": data.delimiter, "skip": data.skip, "encoding": data.encoding}
        options = "".join(f", {k} = {literal(v)}" for k, v in chosen.items() if v is not None)
        reader = f"""read_csv({literal(file)}, header = true, all_varchar = true, comment = '',
            quote = '"', escape = '"', hive_partitioning = false{options})"""
    try:
        relation = db.sql(f"FROM {reader}")
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise _unreadable(file, error) from None
    if not data.query:
        _require_time(file, relation.columns, data)
    cells = (
        f"{identifier(name)}::{kept if kind == kept else 'VARCHAR'} "
        f"AS {identifier(name.strip() or '_')}"
        for name, kind in zip(relation.columns, map(str, relation.types), strict=True)
    )
    return f"SELECT {', '.join(cells)} FROM {reader}"


def _require_time(file: Path, columns: list[str], data: FlatFiles) -> None:
    """Checked in each file, because one with a misread header would add only empty cells."""
    try:
        for name in data.time:
            find_column(name, columns, "data.time")
    except StudyError as error:
        raise StudyError(
            f"{error}\nIf the header of '{file}' is misread, set `data.delimiter` or `data.skip`."
        ) from None


def _unreadable(file: Path | str, error: duckdb.Error) -> StudyError:
    # DuckDB's message quotes the whole line, which is a patient's record.
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Original")]
    return StudyError(
        f"data.path: '{file}' cannot be read. {' '.join(lines[:2])}\n"
        "Check `delimiter`, `encoding` (utf-8, utf-16 or latin-1) and `skip` under `data`, "
        "and that all lines end alike."
    )


def _count_unqueried(db: Connection, data: FlatFiles) -> None:
    """Create `before_query`, so that the rows which the query removes can be counted."""
    subject = folded(getattr(data, "subject", None) or "")
    ids = [Cells(data).text(name) for name in db.table("cells").columns if folded(name) == subject]
    patients = f"count(DISTINCT {ids[0]})" if ids else "count(*)"
    db.execute(f"CREATE TABLE before_query AS SELECT {patients}, count(*) FROM cells")


def _apply_query(db: Connection, data: FlatFiles, query: str) -> None:
    """Only the columns that the query names get a type; the rest pass through untouched."""
    columns = [
        f"{_typed(db, Cells(data), name)} AS {identifier(name)}"
        if re.search(rf"(?<!\w){re.escape(folded(name))}(?!\w)", query.casefold())
        else identifier(name)
        for name in db.table("cells").columns
    ]
    db.execute("ALTER TABLE cells RENAME TO unqueried")
    db.execute(f"CREATE VIEW data AS SELECT {', '.join(columns)} FROM unqueried")
    try:
        result = db.sql(f"FROM (\n{query.strip().rstrip(';')}\n)")
        texts = (
            f"{_as_text(identifier(name), str(kind), data)} AS {identifier(name)}"
            for name, kind in zip(result.columns, result.types, strict=True)
        )
        result.select(", ".join(texts)).create("cells")
    except duckdb.Error as error:
        raise StudyError(f"data.query: {str(error).split('LINE ')[0].strip()}") from None
    db.execute("DROP VIEW data; DROP TABLE unqueried")


def _typed(db: Connection, cells: Cells, column: str) -> str:
    """The column as the narrowest type that loses nothing."""
    text = cells.text(column)
    number = cells.number(text)
    integer = f"try_cast({text} AS BIGINT)"
    # Leading zeros mark a code, and more digits than a double holds mark an id.
    is_code = f"regexp_matches({text}, '^0\\d|^\\d{{16}}')"
    candidates = {
        f"CASE WHEN {integer}::VARCHAR = {text} THEN {integer} END": integer,
        f"CASE WHEN NOT {is_code} THEN {number} END": (
            f"CASE WHEN {cells.is_recorded(number)} THEN {number} END"
        ),
    }
    if not cells.files.time_format:
        time = cells.time(text)
        exact = f"{time.span} = INTERVAL 1 DAY AND {time.instant} = {time.wall_clock}"
        candidates[f"CASE WHEN {exact} THEN {time.instant} END"] = time.instant
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE seen AS SELECT DISTINCT {identifier(column)} FROM cells"
    )
    for test, typed in candidates.items():
        failures = f"SELECT 1 FROM seen WHERE {text} IS NOT NULL AND ({test}) IS NULL LIMIT 1"
        if not db.execute(failures).fetchall():
            return typed
    return text


def _as_text(column: str, kind: str, data: FlatFiles) -> str:
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return f"replace({column}::VARCHAR, '.', {literal(data.decimal or '.')})"
    return f"{column}::VARCHAR"
