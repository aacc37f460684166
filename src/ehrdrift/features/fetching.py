"""Brings feature cells out of DuckDB."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ehrdrift.features.entries import Column, Entries, column_order
from ehrdrift.features.stacking import stack_rows
from ehrdrift.sql import Connection


class Part(NamedTuple):
    samples: range
    queries: Sequence[str]
    """For the (sample, column, value) of those samples' cells."""


def fetch_entries(
    db: Connection, columns: list[Column], parts: Iterable[Part], rows: int, exact: bool
) -> Entries:
    """The parts are consecutive, and all shards have about `rows`. `exact` keeps doubles."""
    order = column_order(columns)
    column_at = np.argsort(order).astype(np.int32)

    def fetch(part: Part) -> csr_matrix:
        queries = [f"FROM ({query})" for query in part.queries] or ["SELECT 0, 0, NULL"]
        cells = db.execute(f"""
            SELECT (sample - {part.samples.start})::INTEGER AS row, place::INTEGER AS place,
                value::{"DOUBLE" if exact else "FLOAT"} AS value
            FROM ({" UNION ALL ".join(queries)}) _(sample, place, value)
            WHERE value NOTNULL AND place NOTNULL""").fetchnumpy()
        row, place, value = map(np.asarray, cells.values())
        return csr_matrix((value, (row, column_at[place])), (len(part.samples), len(columns)))

    return Entries([columns[index] for index in order], stack_rows(map(fetch, parts), rows))
