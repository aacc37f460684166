"""Builds one shard of one block of raw features."""

from pathlib import Path

from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.features.columns import column_features
from ehrdrift.features.windows import window_features
from ehrdrift.sources.records import open_records
from ehrdrift.sources.table import TableRecords
from ehrdrift.study.data import Data
from ehrdrift.study.groups import Features


@validate_call
def build_features(
    *,
    key: str,
    data: Data,
    group: Features,
    taken: dict[str, Features],
    exact: bool,
    shard: int,
    records: list[Path],
    samples: Path,
    destination: Path,
) -> None:
    with open_records(data, records, samples, only=shard) as opened:
        if isinstance(opened, TableRecords):
            entries = column_features(opened, group, key, taken, exact)
        else:
            entries = window_features(opened, group, key, exact)
    storage.save(entries, destination)
