"""Reads a column of times in whichever spelling it has, or says why it cannot."""

import re
from collections.abc import Callable, Mapping

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded
from ehrdrift.sources.cells import Cells, Time, unreadable
from ehrdrift.sources.date_spellings import fitting_patterns, respelled
from ehrdrift.sql import Connection, identifier, literal

SERIAL = r"[1-7]\d{4}([.,]\d+)?"  # days since 1899, from 1927 to 2119


def create_times(
    db: Connection,
    cells: Cells,
    table: str,
    texts: str,
    readings: Callable[[Time], Mapping[str, str]],
    names: list[str],
    key: str,
) -> None:
    """Create `table` from the query `texts`, whose `text` is what the columns `names` say.

    `readings` gives the columns to add, with `time` among them.
    """
    added = readings(cells.time("spelling"))

    def parse(texts: str, spelling: str) -> None:
        db.execute(f"""
            CREATE OR REPLACE TABLE {table} AS
            SELECT * EXCLUDE (spelling), {", ".join(f"{v} AS {k}" for k, v in added.items())}
            FROM (SELECT *, {spelling} AS spelling FROM ({texts}))""")

    parse(texts, "text")
    examples = unreadable(db, table, "text", "time")
    if examples and cells.may_respell(names) and (in_order := respelled(db, table, "text", key)):
        parse(f"SELECT * EXCLUDE ({', '.join(added)}) FROM {table}", in_order)
        examples = unreadable(db, table, "text", "time")
    if examples:
        cause = _cause(db, cells, table, names, examples)
        raise StudyError(f"{key}: {listed(examples)} cannot be read as a time. {cause}")


def _cause(db: Connection, cells: Cells, table: str, names: list[str], examples: list[str]) -> str:
    if folded("-".join(names)) in map(folded, examples):
        return (
            "That is a second header, which differs from the first. Keep the exports as separate "
            "files, and name them with a glob in `data.path`."
        )
    if not any(re.search(r"\d", text) for text in examples):
        return "If that means no time, as in a row of totals, list it under `data.missing`."
    if all(re.fullmatch(SERIAL, text) for text in examples):
        name = identifier(names[0])
        return (
            "These look like a spreadsheet's day numbers. Format them as dates and save again, or "
            "set `data.query` to: SELECT * REPLACE "
            f"(DATE '1899-12-30' + to_seconds(round({name} * 86400)) AS {name}) FROM data"
        )
    if pattern := cells.files.time_format:
        return f"It is no date of the form '{pattern}'. Correct it or `data.time_format`."
    clock = ", followed by the time of day, as in ' %H:%M'" if ":" in "".join(examples) else ""
    if short := fitting_patterns(db, table, "text", year="%y"):
        return (
            "A year of two digits hides its century and its place. Set `time_format` under `data` "
            f"to {' or '.join(map(literal, short))}{clock}."
        )
    if not cells.may_respell(names) and (fitting := fitting_patterns(db, table, "text")):
        return (
            "In a column that `query` names, only ISO dates are recognised. Set `time_format` "
            f"under `data` to {' or '.join(map(literal, fitting))}{clock}."
        )
    return (
        "No one spelling fits the whole column. Correct such values or list them under "
        "`data.missing`. If all are spelled alike, set `time_format`, as in '%d/%m/%Y %H:%M'."
    )
