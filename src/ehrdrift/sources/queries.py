"""Runs the study's query over the table `cells`, whose columns are text before and after."""

import re

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import folded
from ehrdrift.sources.cells import Cells
from ehrdrift.sources.headers import named_columns
from ehrdrift.sql import Connection, identifier, literal, scalar
from ehrdrift.study.data import FlatFiles

DAY_OR_MONTH_FIRST = (
    r"(\d\d?[-/.]\d\d?[-/.]|\d\d?[-/ ]?\pL{3,9}[-/ ]?|\pL{3,9} \d\d?,? )\d{2,4}\b.*"
)


def count_unqueried(db: Connection, data: FlatFiles) -> None:
    """Create `before_query`, so that the rows which the query removes can be counted."""
    subject = folded(getattr(data, "subject", None) or "")
    ids = [Cells(data).text(name) for name in db.table("cells").columns if folded(name) == subject]
    patients = f"count(DISTINCT {ids[0]})" if ids else "count(*)"
    db.execute(f"CREATE TABLE before_query AS SELECT {patients}, count(*) FROM cells")


def apply_query(db: Connection, data: FlatFiles, query: str) -> None:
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
        select = query.strip().rstrip(";")
        db.execute(f"CREATE TABLE queried AS FROM (\n{select}\n)")
        headers = db.sql(select).columns  # as a subquery, a second `x` has become `x_1`
    except duckdb.Error as error:
        raise StudyError(f"data.query: {str(error).split('LINE ')[0].strip()}") from None
    db.execute("DROP VIEW data; DROP TABLE unqueried")
    result = db.table("queried")
    kinds = dict(zip(result.columns, map(str, result.types), strict=True))
    named = named_columns(db, "queried", dict(zip(kinds, headers, strict=True)))
    texts = (
        f"{_as_text(identifier(column), kinds[column], data)} AS {identifier(name)}"
        for name, column in named.items()
    )
    db.execute(f"CREATE VIEW cells AS SELECT {', '.join(texts)} FROM queried")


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
    if _is_ordered(column, cells.files.query or "") and scalar(
        db, f"SELECT bool_and(regexp_full_match({text}, '{DAY_OR_MONTH_FIRST}')) FROM seen"
    ):
        pattern = literal(cells.files.time_format or "%d/%m/%Y")
        raise StudyError(
            f"data.query: the dates in '{column}' do not start with the year, so the query would "
            f"order them as text. Write strptime({identifier(column)}, {pattern}) there, with "
            "their own pattern."
        )
    return text


def _is_ordered(column: str, query: str) -> bool:
    name = rf'(?<![\w."])(\w+\.)?"?{re.escape(column)}"?(?![\w"])'
    before = r"([<>]=?|\bbetween|\border\s+by|\b(min|max)\s*\()"
    compared = rf"{name}\s*(<(?!>)|>|(not\s+)?between\b)|(?<!<){before}\s*{name}(?!\s*::)"
    return bool(re.search(compared, query, re.IGNORECASE))


def _as_text(column: str, kind: str, data: FlatFiles) -> str:
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return f"replace({column}::VARCHAR, '.', {literal(data.decimal or '.')})"
    return f"{column}::VARCHAR"
