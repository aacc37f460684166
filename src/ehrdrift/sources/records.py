"""Opens whatever the first stage stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import connect, literal
from ehrdrift.study.data import Data, TableData

Records = TableRecords | EventRecords


@contextmanager
def open_records(
    data: Data, stored: Sequence[Path], samples: Path | None = None, only: int | None = None
) -> Iterator[Records]:
    """With the `samples` of a built cohort, also create the view of that name."""
    with connect() as db:
        if samples:
            scan = f"read_parquet({literal(samples)}, hive_partitioning = false)"
            db.execute(f"CREATE VIEW samples AS FROM {scan}")
        if isinstance(data, TableData):
            yield TableRecords(db, data, stored[0])
        else:
            yield EventRecords(db, data, stored, only)
