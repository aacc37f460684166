"""Stores a table with one row a prediction: the columns that the study uses, typed, as Parquet."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pydantic import validate_call

from ehrdrift.patterns import matching_columns
from ehrdrift.sources.fingerprints import Fingerprints
from ehrdrift.sources.flat_files import no_rows, open_files
from ehrdrift.sources.reader import Column, Kind, parquet_writer
from ehrdrift.sources.table import FEATURES, NOTES, ROWS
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
        places = {name: place for place, name in enumerate(reader.columns)}
        for kind, patterns in columns.items():
            for name in matching_columns(patterns, reader.columns, "", optional=True):
                wanted[f"{kind}{places[name]}"] = Column((name,), kind, "tasks")
        destination.mkdir(parents=True, exist_ok=True)
        if not _write(reader.batches(wanted, Fingerprints(reader.columns, data.time)), destination):
            raise no_rows(data)
    notes = {"columns": reader.columns, "before_query": counts}
    (destination / NOTES).write_text(json.dumps(notes), encoding="utf-8")


def _write(batches: Iterator[pa.RecordBatch], folder: Path) -> int:
    """The features go in a file of their own, since thousands of columns slow every query."""
    empty, count = next(batches), 0
    is_feature = [name.startswith(("value", "code")) for name in empty.column_names]
    # A file with no columns would forget how many rows it has.
    wide = [place for place, found in enumerate(is_feature) if found] or [0]
    narrow = [place for place, found in enumerate(is_feature) if not found]
    with (
        parquet_writer(folder / ROWS, empty.select(narrow).schema) as rows,
        parquet_writer(folder / FEATURES, empty.select(wide).schema) as features,
    ):
        for batch in batches:
            rows.write_batch(batch.select(narrow))
            features.write_batch(batch.select(wide))
            count += len(batch)
    return count
