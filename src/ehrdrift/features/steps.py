"""Sequences. A step is a short window, and samples a whole number of steps apart share theirs."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix, csr_matrix

from ehrdrift.features.entries import Entries, Steps
from ehrdrift.sql import Connection
from ehrdrift.study.calendar import MICROSECOND


def create_steps(db: Connection, step: timedelta, length: int) -> None:
    """Create `steps`, which gives each step's row as `sample` and its end as `prediction_time`."""
    micros = step // MICROSECOND
    db.execute(f"""
        CREATE TABLE sequences AS
        WITH placed AS (
            SELECT sample, subject_id, prediction_time, epoch_us(prediction_time) AS moment,
                (moment % {micros} + {micros}) % {micros} AS phase
            FROM shard
        ), advanced AS (
            SELECT *, least({length}, (moment - lag(moment) OVER grid) // {micros}) AS new_steps
            FROM placed WINDOW grid AS (PARTITION BY subject_id, phase ORDER BY moment, sample)
        )
        SELECT sample, subject_id, prediction_time, new_steps,
            (sum(new_steps) OVER (ORDER BY subject_id, phase, moment, sample) - 1)::INTEGER
                AS last_row
        FROM advanced ORDER BY last_row;

        CREATE VIEW steps AS
        SELECT last_row - back AS sample, subject_id,
            prediction_time - to_microseconds(back * {micros}) AS prediction_time
        FROM (SELECT *, unnest(range(new_steps)) AS back FROM sequences)""")


def as_sequences(db: Connection, steps: Entries, length: int) -> Entries:
    """Turn the cells that were fetched for `steps` into those of the samples."""
    ends = db.execute("SELECT last_row FROM sequences ORDER BY sample").fetchnumpy()["last_row"]
    last_row = np.asarray(ends, dtype=np.intp)
    return replace(
        steps,
        matrix=_latest(steps.matrix, last_row, length),
        steps=Steps(length, last_row - (length - 1), steps.matrix),
    )


def _latest(steps: csr_matrix, last_row: NDArray[np.intp], length: int) -> csr_matrix:
    """A cell is its channel's latest until the next one comes, or until it leaves the window."""
    order, cells = np.argsort(last_row).astype(np.int32), steps.tocsc()
    row, rising = cells.indices, last_row[order]
    until = row + length
    column = np.repeat(np.arange(steps.shape[1], dtype=np.int32), np.diff(cells.indptr))
    followed = np.flatnonzero(column[1:] == column[:-1])
    until[followed] = np.minimum(until[followed], row[followed + 1])
    first = np.searchsorted(rising, row)
    uses = np.searchsorted(rising, until) - first
    before = np.append(0, np.cumsum(uses))
    position = np.repeat(first - before[:-1], uses)
    position += np.arange(len(position))
    latest = np.repeat(cells.data, uses), order[position], before[cells.indptr]
    return csc_matrix(latest, shape=(len(last_row), steps.shape[1])).tocsr()
