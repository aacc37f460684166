"""Stores a table with one row a prediction: the columns that the study uses, typed, as Parquet."""

import json
from pathlib import Path

from pydantic import validate_call

from ehrdrift.patterns import matching_columns
from ehrdrift.sources.fingerprints import Fingerprints
from ehrdrift.sources.flat_files import no_rows, open_files
from ehrdrift.sources.reader import Column, Kind, Reader
from ehrdrift.sql import connect
from ehrdrift.study.data import TableData


@validate_call
def store_table(data: TableData, columns: dict[Kind, list[str]], destination: Path) -> None:
    """A pattern in `columns` that matches nothing is left for the job that needs it to refuse."""
    with connect() as db:
        reader, counts = open_files(db, data)
        wanted = {"time": Column(data.time, "time", "data.time")}
        for role in ("subject", "stay"):
            wanted |= {role: Column((name,), "text")} if (name := getattr(data, role)) else {}
        wanted |= _selected(reader, columns)
        notes = {"ehrdrift": json.dumps({"columns": reader.columns, "before_query": counts})}
        if not reader.store(wanted, destination, Fingerprints(reader.columns, data.time), notes):
            raise no_rows(data)


def _selected(reader: Reader, columns: dict[Kind, list[str]]) -> dict[str, Column]:
    places = {name: place for place, name in enumerate(reader.columns)}
    return {
        f"{kind}{places[name]}": Column((name,), kind, "tasks")
        for kind, patterns in columns.items()
        for name in matching_columns(patterns, reader.columns, "", optional=True)
    }
