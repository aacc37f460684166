"""Opens whatever the first stage stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.meds import plain_errors
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import connect, scan
from ehrdrift.study.data import Data, TableData

Records = TableRecords | EventRecords


@contextmanager
def open_records(data: Data, stored: Path, samples: Path | None = None) -> Iterator[Records]:
    """With the `samples` of a built cohort, also create the view of that name."""
    with connect() as db:
        if samples:
            db.execute(f"CREATE VIEW samples AS FROM {scan(samples)}")
        if isinstance(data, TableData):
            records = TableRecords(db, data, stored)
            if samples:
                records.require_rows_of(samples)
            yield records
        else:
            with plain_errors():
                yield EventRecords(db, data, stored)
