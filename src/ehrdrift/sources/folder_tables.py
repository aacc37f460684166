"""Streams the named columns of one table of a folder, with every cell typed or refused."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded
from ehrdrift.sources.cells import ALWAYS_MISSING, ISO_TIME, OFFSET
from ehrdrift.sources.line_faults import line_fault
from ehrdrift.sql import Connection, file_literal, identifier, literal, text_list

Header = tuple[tuple[str, str], ...]

INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
FLOATS = ("FLOAT", "DOUBLE")
TIMES = ("DATE", "TIMESTAMP")
EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
CAUSES = ("Expected Number of Columns", "Invalid unicode", "Value with unterminated", "file = ")
EMPTY_FILE: Header = (("column0", "VARCHAR"),)  # as DuckDB describes a file without a header


def scan(
    db: Connection,
    files: Sequence[Path],
    columns: Mapping[str, str],
    optional: Collection[str] = (),
    quote: str = '"',
) -> str:
    """A subquery with `columns` (name: SQL type). Those in `optional` may be absent."""
    alike: dict[Header, list[Path]] = {}
    for file in files:
        try:
            with plain_errors():
                relation = db.sql(f"FROM {_reader([file], quote)}")
        except StudyError as error:
            raise _misread(file, columns, quote) or error from None
        header = tuple(zip(relation.columns, map(str, relation.types), strict=True))
        if header == EMPTY_FILE:
            continue
        present = {folded(name) for name, _ in header}
        if absent := [name for name in columns if name not in present and name not in optional]:
            lacks = StudyError(
                f"data.path: '{file}' has no column {listed(absent)}. Export it again."
            )
            raise (present.isdisjoint(columns) and _misread(file, columns, quote)) or lacks
        alike.setdefault(header, []).append(file)
    parts = [
        f"SELECT {_cells(header, found, columns)} FROM {_reader(found, quote)}"
        for header, found in alike.items()
    ]
    nothing = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in columns.items())
    return f"({' UNION ALL '.join(parts) or f'SELECT {nothing} WHERE false'})"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a file that cannot be read without the line at fault, which is a patient's record."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        first, *rest = map(str.strip, str(error).splitlines())
        if "write" in first and isinstance(error, duckdb.IOException):
            raise
        told = [first.split("Error: ", 1)[-1], *(line for line in rest if line.startswith(CAUSES))]
        if "invalid state" in first:
            told[0] = "the lines of a file do not all end alike, as when exports are joined"
        cause = "; ".join(line.rstrip(".") for line in told)
        raise StudyError(f"data.path: {cause}. Correct the file or export it again.") from None


def _misread(file: Path, columns: Collection[str], quote: str) -> StudyError | None:
    if file.suffix.lower() == ".parquet":
        return None
    fault = line_fault(file, columns, "Delete the lines above it.", quoted=bool(quote))
    return StudyError(f"data.path: '{file}' cannot be read: {fault}") if fault else None


def _reader(files: Sequence[Path], quote: str) -> str:
    paths = f"[{', '.join(map(file_literal, files))}], hive_partitioning = false"
    if files[0].suffix.lower() == ".parquet":
        return f"read_parquet({paths})"
    return f"""read_csv({paths}, header = true, all_varchar = true, skip = 0, comment = '',
        quote = {literal(quote)}, escape = {literal(quote)})"""


def _cells(header: Header, files: list[Path], columns: Mapping[str, str]) -> str:
    present = {folded(name): (identifier(name), kind) for name, kind in header}
    table = files[0] if len(files) == 1 else files[0].parent
    cells = (
        _typed(*present[name], kind, f"the column '{name}' of '{table}'")
        if name in present
        else f"NULL::{kind}"
        for name, kind in columns.items()
    )
    named = (f"{cell} AS {identifier(name)}" for cell, name in zip(cells, columns, strict=True))
    return ", ".join(named)


def _typed(cell: str, stored: str, wanted: str, place: str) -> str:
    text = f"{cell}::VARCHAR"
    if wanted == "VARCHAR":
        # NA stays, because it can be sodium.
        return f"CASE WHEN trim({text}) NOT IN ('', 'NULL', '\\N') THEN trim({text}) END"
    if stored == wanted and wanted not in FLOATS:
        return cell
    # The first expression reads nearly every cell, and is much the cheaper.
    if wanted in INTEGERS:
        what, cast = "a whole number", f"try_cast({text} AS {wanted})"
        usual = f"{cast}::VARCHAR = {text}"
        unusual = f"regexp_full_match({text}, ' *[-+]?\\d+(\\.0+)? *')"
        if stored in EXACT_BELOW:
            unusual += f" AND abs({cell}) < {EXACT_BELOW[stored]}"
        parsed = f"WHEN {usual} THEN {cast} WHEN {unusual} AND {cast} NOTNULL THEN {cast}"
    elif wanted in TIMES:
        # An offset is dropped: the same tables hold bare dates, which are on the local clock.
        what, cast = "a time like 2020-01-31 14:05:00", f"try_cast({cell} AS {wanted})"
        usual = f"({text} LIKE '____-__-__ __:__:__' OR {text} LIKE '____-__-__')"
        local = f"try_cast(regexp_replace(trim({text}), '{OFFSET}', '\\1') AS TIMESTAMP)::{wanted}"
        parsed = f"""WHEN {usual} AND {cast} NOTNULL THEN {cast}
            WHEN regexp_full_match(trim({text}), '{ISO_TIME}') AND {local} NOTNULL THEN {local}"""
    else:
        what, cast = "a number", f"try_cast({cell} AS {wanted})"
        parsed = f"WHEN abs({cast}) < 1e38 THEN {cast}"
    complaint = f"{literal(f'{place} holds ')} || chr(39) || left({text}, 40) || chr(39)"
    return f"""CASE WHEN {cell} IS NULL THEN NULL {parsed}
        WHEN list_contains({text_list(ALWAYS_MISSING)}, trim({text})) THEN NULL
        ELSE error(replace({complaint}, chr(10), ' ') || ', which is not {what}') END"""
