"""Sequences. A step is a short window, and samples a whole number of steps apart share theirs."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from ehrdrift.features.entries import Entries, StepEntries
from ehrdrift.features.layout import MICROSECOND
from ehrdrift.sql import Connection


def create_steps(db: Connection, step: timedelta, length: int) -> None:
    """Create `steps`, which gives each step's row as `sample` and its end as `prediction_time`."""
    micros = step // MICROSECOND
    db.execute(f"""
        CREATE TABLE sequences AS
        WITH placed AS (
            SELECT sample, subject_id, prediction_time, epoch_us(prediction_time) AS moment,
                (moment % {micros} + {micros}) % {micros} AS phase
            FROM samples SEMI JOIN events USING (subject_id)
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


def as_sequences(db: Connection, cells: Entries, length: int) -> Entries:
    """Turn the cells that were fetched for `steps` into those of the samples."""
    ends = db.execute("SELECT sample::INTEGER AS sample, last_row FROM sequences").fetchnumpy()
    sample, last_row = np.asarray(ends["sample"]), np.asarray(ends["last_row"])
    order = np.lexsort((cells.sample, cells.column))
    row, column, value = cells.sample[order], cells.column[order], cells.value[order]

    # A cell is its channel's latest until the next one comes, or until it leaves the window.
    until = row + length
    followed = np.flatnonzero(column[1:] == column[:-1])
    until[followed] = np.minimum(until[followed], row[followed + 1])
    first = np.searchsorted(last_row, row)
    uses = np.searchsorted(last_row, until) - first
    position = np.repeat(first - (np.cumsum(uses) - uses), uses)
    position += np.arange(len(position))
    return replace(
        cells,
        sample=sample[position],
        column=np.repeat(column, uses),
        value=np.repeat(value, uses),
        steps=StepEntries(length, sample, last_row, row, column, value),
    )
