"""Brings feature cells out of DuckDB."""

import numpy as np

from ehrdrift.features.entries import Column, Entries
from ehrdrift.sql import Connection


def fetch_entries(
    db: Connection, columns: list[Column], queries: list[str], exact: bool, untimed: int = 0
) -> Entries:
    """Run queries for (sample, column, value). Values are single precision unless `exact`."""
    nothing = "SELECT 0, 0, 0.0 WHERE false"
    cells = db.execute(f"""
        SELECT sample::INTEGER AS sample, place::INTEGER AS column,
            value::{"DOUBLE" if exact else "FLOAT"} AS value
        FROM ({" UNION ALL ".join(f"({query})" for query in queries or [nothing])})
            _(sample, place, value)
        WHERE value NOTNULL""").fetchnumpy()
    # Models see columns in one order, however the queries happened to find them.
    order = sorted(range(len(columns)), key=lambda i: (columns[i].feature.lower(), columns[i]))
    return Entries(
        columns=[columns[index] for index in order],
        sample=np.asarray(cells["sample"]),
        column=np.argsort(order).astype(np.int32)[cells["column"]],
        value=np.asarray(cells["value"]),
        untimed=untimed,
    )
