"""Proposes a study of a table with one row an event."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.columns import Column, Table
from ehrdrift.cli.proposing.events import SURVEY, study_of_codes
from ehrdrift.cli.proposing.people import subject_columns
from ehrdrift.cli.proposing.tables import data_lines
from ehrdrift.cli.proposing.times import time_columns
from ehrdrift.cli.proposing.writing import quoted
from ehrdrift.sources import reader
from ehrdrift.sources.flat_files import open_files
from ehrdrift.sources.spellings import NUMBER_LIKE
from ehrdrift.sql import connect, identifier, literal
from ehrdrift.study.data import LongTableData

MOST_COLUMNS, MOST_FAMILIES = 8, 30
ROW_ID = r"_(event|measurement)_id_$"


def long_table_study(table: Table) -> Iterator[str] | None:
    """None unless the table has one row an event."""
    columns = table.columns
    subject = next(iter(subject_columns(columns)), None)
    codes = (c for c in columns if c.is_called(names.CODE) and not c.is_called(ROW_ID))
    code = max(codes, key=lambda column: column.distinct, default=None)
    value = next((column for column in columns if column.is_called(names.VALUE)), None)
    rest = [c for c in columns if c not in (subject, code, value) and not c.is_date]
    if not (subject and code) or any(map(_could_be_label, rest)) or len(columns) > MOST_COLUMNS:
        return None
    times, doubt = time_columns(table.path, columns)
    named = {"subject": subject.name, "code": code.name} | ({"value": value.name} if value else {})
    if stay := next((c for c in rest if c.is_called_stay and c.distinct), None):
        named["stay"] = stay.name
    families = (c for c in rest if c.is_called(names.FAMILY) and 1 < c.distinct <= MOST_FAMILIES)
    if (family := next(families, None)) and not code.share(".*//.*"):
        # Groups can then be patterns, which also match the codes that a later export brings.
        own = identifier(code.name)
        joined = f"concat_ws('//', {identifier(family.name)}, {own})"
        named["query"] = f"SELECT * REPLACE ({joined} AS {own}) FROM data"
    given = dict(table.style) | {"path": table.path, "time": [column.name for column in times]}
    data = LongTableData.model_validate({"format": "events"} | given | named)
    return iter(
        [
            *data_lines("events", table, times, doubt),
            *(f"  {key}: {quoted(name)}" for key, name in named.items()),
            *study_of_codes(data, _survey(data)),
        ]
    )


def _could_be_label(column: Column) -> bool:
    describes_events = column.is_called(f"{names.UNIT}|{names.FAMILY}|{names.STAY}")
    return column.distinct == 2 and (column.is_yes_or_no or not describes_events)


def _survey(data: LongTableData) -> pd.DataFrame:
    """Not as a run reads it, which refuses a value such as <0.1, whose fix needs the study file."""
    wanted = {
        "code": reader.Column((data.code,), "name"),
        "dated": reader.Column(data.time[:1], "text"),
        "value": reader.Column((data.value or "",), "text"),
    }
    with connect() as db:
        rows = open_files(db, data.with_decimal_point)[0].rows(wanted, "events")
        number = f"nullif(regexp_full_match(value, {literal(NUMBER_LIKE)}), false)"
        # As in a run, SEX with no time and the value F is SEX//F.
        static = f"dated IS NULL AND value NOTNULL AND {number} IS NULL"
        events = f"""SELECT if({static}, code || '//' || value, code) AS code,
            dated AS time, {number} AS numeric_value FROM {rows}"""
        return db.execute(SURVEY.format(events=events)).df()
