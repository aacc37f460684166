"""Brings feature cells out of DuckDB."""

from collections.abc import Iterable

import numpy as np

from ehrdrift.features.entries import Column, Entries
from ehrdrift.sql import Connection


def fetch_entries(
    db: Connection, columns: list[Column], queries: Iterable[str], exact: bool
) -> Entries:
    """Run queries for (sample, column, value). Values are single precision unless `exact`."""
    # Models see columns in one order, however the queries happened to find them.
    order = sorted(range(len(columns)), key=lambda i: (columns[i].feature.lower(), columns[i]))
    column_at = np.argsort(order).astype(np.int32)
    # These grow in place, where joining arrays would hold every cell twice.
    sample, column, value = bytearray(), bytearray(), bytearray()
    for query in queries:
        cells = db.execute(f"""
            SELECT sample::INTEGER AS sample, place::INTEGER AS place,
                value::{"DOUBLE" if exact else "FLOAT"} AS value
            FROM ({query}) _(sample, place, value) WHERE value NOTNULL""").fetchnumpy()
        sample += np.asarray(cells.pop("sample")).data
        column += column_at[cells.pop("place")].data
        value += np.asarray(cells.pop("value")).data
    return Entries(
        columns=[columns[index] for index in order],
        sample=np.frombuffer(sample, np.int32),
        column=np.frombuffer(column, np.int32),
        value=np.frombuffer(value, np.float64 if exact else np.float32),
    )
