"""Reads CSV, TSV, Excel and Parquet files as text, and applies the study's query."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.cells import Cells
from ehrdrift.sources.delimited import UNEVEN, csv_reader, has_decimal_commas, unreadable_file
from ehrdrift.sources.zones import with_local_times
from ehrdrift.sql import Connection, identifier, literal, scan
from ehrdrift.study.data import FlatFiles

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


@contextmanager
def open_cells(
    db: Connection, data: FlatFiles, keep_doubles: bool = False
) -> Iterator[tuple[list[str], Cells]]:
    """Create `cells`, with every column as text, and yield its columns and how to read them.

    Scan it only once. `keep_doubles` spares Parquet's floating-point columns the trip to text.
    """
    kept = "DOUBLE" if keep_doubles and not data.query else "VARCHAR"
    with TemporaryDirectory(prefix="ehrdrift-") as copies:
        found = [
            _scan(db, file, data, kept, Path(copies) / f"{number}.csv")
            for number, file in enumerate(data.files())
        ]
        scans = " UNION ALL BY NAME ".join(f"({query})" for query, _ in found)
        if any(commas for _, commas in found):
            data = data.model_copy(update={"decimal": ","})
        try:
            if data.query:
                db.execute(f"CREATE TABLE cells AS {scans}")
                _count_unqueried(db, data)
                _apply_query(db, data, data.query)
            else:
                db.execute(f"CREATE VIEW cells AS {scans}")
            yield db.sql("FROM cells").columns, Cells(data)
        except duckdb.InvalidInputException as error:
            raise unreadable_file(data.path, error) from None


def no_rows(data: FlatFiles) -> StudyError:
    if data.query:
        return StudyError("data.query: it returns no rows. Loosen its conditions.")
    return StudyError(f"data.path: '{data.path}' has a header but no rows. Export it again.")


def _scan(db: Connection, file: Path, data: FlatFiles, kept: str, copy: Path) -> tuple[str, bool]:
    """A query for the file's cells, and whether they turn out to have decimal commas."""
    if not file.stat().st_size:
        raise StudyError(f"data.path: '{file}' is empty. Export it again.")
    commas = False
    try:
        if file.suffix.lower() in PARQUET_SUFFIXES:
            source = scan(file)
            relation = db.sql(f"FROM {source}")
            kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
            if zoned := [name for name, kind in kinds.items() if kind.endswith("TIME ZONE")]:
                source = with_local_times(source, file, zoned)
        else:
            reader = csv_reader(db, file, data, copy)
            source, kinds = reader.sql, dict.fromkeys(reader.columns, "VARCHAR")
            # A query may convert the commas itself.
            commas = not (data.decimal or data.query) and has_decimal_commas(db, reader)
            if data.format == "table":  # events skip their empty rows without reading every column
                source += f" WHERE coalesce({', '.join(map(identifier, kinds))}) NOTNULL"
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise unreadable_file(file, error) from None
    names = {name: unicodedata.normalize("NFC", name.strip()) or "_" for name in kinds}
    if not data.query:
        _require_time(file, list(names.values()), data)
    cells = (
        f"{identifier(name)}::{kept if kind == kept else 'VARCHAR'} AS {identifier(names[name])}"
        for name, kind in kinds.items()
    )
    return f"SELECT {', '.join(cells)} FROM {source}", commas


def _require_time(file: Path, columns: list[str], data: FlatFiles) -> None:
    """Checked in each file, because one with a misread header would add only empty cells."""
    try:
        for name in data.time:
            find_column(name, columns, "data.time")
    except StudyError as error:
        raise StudyError(f"{error}\nIs '{file}' misread? {UNEVEN}") from None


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
        if Cells(data).is_queried(name)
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
