"""Builds one shard of one block of raw features."""

from dataclasses import replace
from pathlib import Path

from pydantic import validate_call

from ehrdrift import storage
from ehrdrift.errors import StudyError, suggestion
from ehrdrift.features.entries import Column, Encoding
from ehrdrift.features.windows import window_features
from ehrdrift.patterns import folded
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.records import open_records
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import scalar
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
    records: Path,
    samples: Path,
    destination: Path,
) -> None:
    with open_records(data, records, samples) as opened:
        if isinstance(opened, TableRecords):
            from ehrdrift.features.columns import column_features  # events need no Arrow

            entries = column_features(opened, group, key, taken, exact)
        else:
            entries = window_features(opened, group, key, exact, _samples_of(shard, opened))
    storage.save(replace(entries, encoding=_encoding(group, entries.columns, key)), destination)


def _samples_of(shard: int, records: EventRecords) -> range:
    count, shards = scalar(records.db, "SELECT count(*) FROM samples"), records.data.shards
    return range(count * shard // shards, count * (shard + 1) // shards)


def _encoding(group: Features, columns: list[Column], key: str) -> Encoding:
    numeric = {i: column.feature for i, column in enumerate(columns) if column.kind == "value"}
    cuts: dict[int, tuple[float, ...]] = {}
    for name, points in group.cuts.items():
        found = [
            index
            for index, feature in numeric.items()
            if feature == name or (not group.codes and folded(feature) == folded(name))
        ]
        if not (found or group.optional):
            raise StudyError(
                f"{key}.cuts: the group has no numeric feature '{name}'. "
                + suggestion(name, sorted(set(numeric.values())))
            )
        cuts |= dict.fromkeys(found, points)
    return Encoding(
        group.min_patients, group.top_codes, group.quantiles, cuts, group.fill or "forward"
    )
