"""The files of `format: table` or `events`, after the study's query if it has one."""

import re
from pathlib import Path

import duckdb

from ehrdrift.errors import StudyError
from ehrdrift.patterns import folded
from ehrdrift.sources.copies import exact_copies, numbered_rows, repeated_across_files
from ehrdrift.sources.files import File
from ehrdrift.sources.fingerprints import Fingerprints
from ehrdrift.sources.query_columns import create_data, queried_columns
from ehrdrift.sources.reader import Column, Reader
from ehrdrift.sql import Connection, connect, first_column, literal, scratch_folder, text_list
from ehrdrift.study.data import QUOTED_OR_DOTTED, FlatFiles, TableData

HARMLESS_TABLES = r"read_\w+|parquet_\w+|json_(each|tree)|range|generate_series|unnest|repeat|glob"


def open_files(db: Connection, data: FlatFiles) -> tuple[Reader, dict[str, tuple[int, int]]]:
    """With a query, also the patients and rows that the files `held`, as `copies` and `kept`."""
    required = dict.fromkeys(data.time, "data.time")
    for key in ("subject", "stay", "code"):
        required |= {name: f"data.{key}"} if (name := getattr(data, key, None)) else {}
    if data.query:  # it may convert decimal commas itself, so they are not looked for
        data = data.model_copy(update={"decimal": data.decimal or "."})
    files = [File(db, path, data, required) for path in data.files()]
    if empty := [file.path for file in files if not file.places]:
        raise StudyError(f"data.path: '{empty[0]}' is empty. Export it again.")
    if not data.query:
        return Reader(db, files, data, required), {}
    source, folder = Reader(db, files, data), scratch_folder(db)
    with connect() as own:
        columns = queried_columns(data, source.columns)
        counts = _create_kept(own, source, columns, data, folder / "source.parquet")
        headers = _run_query(own, data, columns, folder)
    result = File(db, folder / "result.parquet", data, headers=headers)
    return Reader(db, [result], data, required, shown="the result of `query`"), counts


def no_rows(data: FlatFiles) -> StudyError:
    if data.query:
        return StudyError("data.query: it returns no rows. Loosen its conditions.")
    return StudyError(f"data.path: '{data.path}' has a header but no rows. Export it again.")


def _create_kept(
    db: Connection, source: Reader, columns: dict[str, Column], data: FlatFiles, path: Path
) -> dict[str, tuple[int, int]]:
    """Create the view `kept`. Copies are judged here, before the query can drop a column."""
    subject = getattr(data, "subject", None) or ""
    is_named = folded(subject) in map(folded, source.columns)
    # Rows that a query sums up are events, whatever it makes of them.
    is_table = isinstance(data, TableData) and not re.search(r"(?i)group\s+by", data.query or "")
    is_judged = is_table or len(source.files) > 1
    wanted = columns | ({"patient": Column((subject,), "text")} if is_named else {})
    source.store(wanted, path, Fingerprints(source.columns, data.time) if is_judged else None)
    rows, copies = numbered_rows(path), "SELECT 0 AS origin WHERE false"
    if is_judged:
        copies = exact_copies(db, rows, is_named) if is_table else repeated_across_files(rows)
    db.execute(f"""
        CREATE TABLE copies AS SELECT origin {", patient" * is_named}
            FROM {rows} SEMI JOIN ({copies}) USING (origin);
        CREATE VIEW held AS FROM {rows};
        CREATE VIEW kept AS FROM held {"ANTI JOIN copies USING (origin)" * is_judged}""")
    counted = f"SELECT count({'DISTINCT patient' if is_named else '*'}), count(*) FROM"
    return {
        name: db.execute(f"{counted} {name}").fetchall()[0] for name in ("held", "copies", "kept")
    }


def _run_query(
    db: Connection, data: FlatFiles, columns: dict[str, Column], folder: Path
) -> list[str]:
    """Write its result, and return the headers. It can read only the files that it names."""
    named = [text for found in re.findall(QUOTED_OR_DOTTED, data.query or "") for text in found]
    readable = [*filter(None, named), *data.queried_files()]
    try:
        _require_harmless(db, data.query or "")
        if isinstance(data, TableData):  # its rows must come in one order, each time it is read
            db.execute("SET threads = 1; SELECT setseed(0)")
        db.execute(f"""
            SET allowed_paths = {text_list(readable)};
            SET allowed_directories = {text_list([folder])};
            SET enable_external_access = false""")
        query = create_data(db, data, "kept", columns)
        result = db.sql(query)
        shown = (  # Arrow would read an interval's bytes
            f"#{place}{'::VARCHAR' * (kind.id == 'interval')} AS c{place}"
            for place, kind in enumerate(result.types, start=1)
        )
        db.execute(f"""COPY (SELECT {", ".join(shown)} FROM (\n{query}\n))
            TO {literal(folder / "result.parquet")}""")
        return result.columns
    except duckdb.PermissionException as error:
        cause = str(error).splitlines()[0]
        raise StudyError(f"data.query: {cause}. Name a local file in full, in quotes.") from None
    except duckdb.Error as error:
        raise StudyError(f"data.query: {str(error).split('LINE ')[0].strip()}") from None


def _require_harmless(db: Connection, query: str) -> None:
    """One SELECT. Even that may have a COPY in its WITH, or call a function that writes a log."""
    starts = [at for at, kind in duckdb.tokenize(query) if kind.name != "comment"]
    rests = (query.encode()[at:].decode().lstrip('"').lower() for at in starts)
    tokens = [re.split(r"\W", rest, maxsplit=1)[0] or rest[:1] for rest in rests]
    tables = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'table'"
    acting = {name for name in first_column(db, tables) if not re.fullmatch(HARMLESS_TABLES, name)}
    found = [
        token
        for before, token, after in zip(["(", *tokens], tokens, [*tokens[1:], ""], strict=False)
        if ((before, token) == ("(", "copy") and "to" in tokens)
        or (after == "(" and token in acting)
    ]
    if found or len(db.extract_statements(query)) != 1:
        holds = f"'{found[0]}'" if found else "several statements"
        raise StudyError(f"data.query: it may only be one SELECT that reads, but it holds {holds}.")
