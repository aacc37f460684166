"""Reads CSV, TSV, Excel and Parquet files as text, and applies the study's query."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.cells import Cells
from ehrdrift.sources.decimal_marks import decimal_mark, with_points
from ehrdrift.sources.delimited import csv_reader, misread_file, unreadable_files
from ehrdrift.sources.headers import named_columns
from ehrdrift.sources.queries import apply_query, count_unqueried
from ehrdrift.sources.zones import with_local_times
from ehrdrift.sql import Connection, identifier, literal, scan
from ehrdrift.study.data import FlatFiles, LongTableData
from ehrdrift.study.files import PARQUET_SUFFIXES


class Part(NamedTuple):
    """One file: SQL for its rows and for each named cell, and its decimal mark if it shows one."""

    source: str
    cells: dict[str, str]
    decimal: str | None


@contextmanager
def open_cells(
    db: Connection, data: FlatFiles, keep_doubles: bool = False
) -> Iterator[tuple[list[str], Cells]]:
    """Create `cells`, with every column as text, and yield its columns and how to read them.

    Scan it only once. `keep_doubles` spares Parquet's floating-point columns the trip to text.
    """
    kept = "DOUBLE" if keep_doubles and not data.query else "VARCHAR"
    with TemporaryDirectory(prefix="ehrdrift-") as copies:
        parts = [
            _part(db, file, data, kept, Path(copies) / f"{number}.csv")
            for number, file in enumerate(data.files())
        ]
        marks = {part.decimal for part in parts} - {None}
        if marks == {","}:
            data = data.model_copy(update={"decimal": ","})
        scans = _joined(parts, to_points=len(marks) > 1)
        try:
            if data.query:
                db.execute(f"CREATE TABLE cells AS {scans}")
                count_unqueried(db, data)
                apply_query(db, data, data.query)
            else:
                db.execute(f"CREATE VIEW cells AS {scans}")
            yield db.sql("FROM cells").columns, Cells(data)
        except duckdb.InvalidInputException as error:
            raise unreadable_files(data.files(), data, error) from None


def as_written(data: FlatFiles) -> FlatFiles:
    """For a look at the cells before there is a study file that could settle a doubtful mark."""
    return data.model_copy(update={"decimal": data.decimal or "."})


def no_rows(data: FlatFiles) -> StudyError:
    if data.query:
        return StudyError("data.query: it returns no rows. Loosen its conditions.")
    return StudyError(f"data.path: '{data.path}' has a header but no rows. Export it again.")


def _joined(parts: list[Part], to_points: bool) -> str:
    spellings: dict[str, str] = {}  # DuckDB alone would match E with e, but not É with é

    def select(part: Part) -> str:
        cells = (
            f"{with_points(cell) if to_points and part.decimal == ',' else cell} "
            f"AS {identifier(spellings.setdefault(folded(name), name))}"
            for name, cell in part.cells.items()
        )
        return f"(SELECT {', '.join(cells)} FROM {part.source})"

    return " UNION ALL BY NAME ".join(map(select, parts))


def _part(db: Connection, file: Path, data: FlatFiles, kept: str, copy: Path) -> Part:
    if not file.stat().st_size:
        raise StudyError(f"data.path: '{file}' is empty. Export it again.")
    try:
        if file.suffix.lower() in PARQUET_SUFFIXES:
            return _parquet_part(db, file, data, kept)
        return _text_part(db, file, data, copy)
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise unreadable_files([file], data, error) from None


def _parquet_part(db: Connection, file: Path, data: FlatFiles, kept: str) -> Part:
    source = scan(file)
    relation = db.sql(f"FROM {source}")
    kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
    if zoned := [name for name, kind in kinds.items() if kind.endswith("TIME ZONE")]:
        source = with_local_times(source, file, zoned)
    named = named_columns(db, source, {name: name for name in kinds})
    _require_keys(file, list(named), data)
    cells = {
        name: f"{identifier(column)}::{kept if kinds[column] == kept else 'VARCHAR'}"
        for name, column in named.items()
    }
    return Part(source, cells, ".")


def _text_part(db: Connection, file: Path, data: FlatFiles, copy: Path) -> Part:
    reader = csv_reader(db, file, data, copy)
    named = named_columns(db, reader.sql, reader.headers)
    try:
        _require_keys(file, list(named), data)
    except StudyError as error:
        missed = {folded(name) for name in data.time}.isdisjoint(map(folded, named))
        raise misread_file(file, data, missed) or error from None
    telling, conditions = list(reader.headers), []
    if isinstance(data, LongTableData) and not data.query:
        # Events skip their empty rows later, and need not read every column.
        used = {folded(name) for name in (*data.time, data.subject, data.code, data.value or "")}
        telling = [column for name, column in named.items() if folded(name) in used]
    else:
        conditions.append(f"coalesce({', '.join(map(identifier, telling))}) NOTNULL")
    conditions.append(f"({_repeats_header(telling, reader.headers)}) IS NOT TRUE")
    # A query may convert the commas itself.
    mark = None if data.decimal or data.query else decimal_mark(db, reader, file)
    cells = {name: identifier(column) for name, column in named.items()}
    return Part(f"{reader.sql} WHERE {' AND '.join(conditions)}", cells, mark)


def _repeats_header(columns: list[str], headers: dict[str, str]) -> str:
    """Exports joined by `cat` each bring their header, perhaps after a byte-order mark."""
    named = [column for column in columns if headers[column].strip()] or columns
    tests = [
        f"trim({identifier(column)}, ' ' || chr(65279)) = {literal(headers[column].strip(' '))}"
        for column in named
    ]
    # This first test is much the cheaper, and nearly every row fails it.
    cheap = f"contains({identifier(named[-1])}, {literal(headers[named[-1]].strip(' '))})"
    return f"CASE WHEN {cheap} THEN {' AND '.join(tests)} END"


def _require_keys(file: Path, columns: list[str], data: FlatFiles) -> None:
    """Checked in each file, because one with other headers would add only empty cells."""
    if data.query:
        return
    keys = [("time", name) for name in data.time]
    keys += [(key, getattr(data, key, "")) for key in ("stay", "subject", "code")]
    for key, name in keys:
        try:
            if name:
                find_column(name, columns, f"data.{key}")
        except StudyError as error:
            raise StudyError(f"{error}\nThe file is '{file}'.") from None
