"""Which columns or codes each group takes, which are unused, and which samples it reaches."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.features.block import Block
from ehrdrift.patterns import matching, matching_columns
from ehrdrift.sources.records import Records
from ehrdrift.sources.table import TableRecords
from ehrdrift.study.study import Study
from ehrdrift.study.tasks import ColumnTask


class Usage(NamedTuple):
    noun: str
    matched: dict[str, list[str]]
    unused: list[str]


def usage_of(study: Study, records: Records) -> Usage:
    blocks = study.blocks
    if isinstance(records, TableRecords):
        data, noun, names = records.data, "column", records.columns
        found = {k: _columns([*b.columns, *b.code_columns], names) for k, b in blocks.items()}
        tasks = (task for task in study.tasks.values() if isinstance(task, ColumnTask))
        roles = [*data.time, *data.cluster, *filter(None, (data.subject, data.stay))]
        used = _columns([*roles, *(name for task in tasks for name in task.label_columns)], names)
    else:
        noun, names, used = "code", list(records.concepts.known_codes), set()
        found = {
            key: {code for pattern in block.codes for code in matching(pattern, names)}
            for key, block in blocks.items()
        }
    used = used.union(*found.values())
    matched = {group: [n for n in names if n in found[f"groups.{group}"]] for group in study.groups}
    return Usage(noun, matched, [name for name in names if name not in used])


def coverage_by_period(cohort: Cohort, blocks: Mapping[str, Block]) -> pd.DataFrame:
    """The share of samples with any feature, as periods by groups. Given scores are a group too."""
    reached = {_heading(key): np.diff(block.matrix.indptr) > 0 for key, block in blocks.items()}
    if cohort.shifted:
        return pd.DataFrame(reached).mean().to_frame("all").T
    shares = pd.DataFrame(reached, index=cohort.period).groupby(level=0).mean()
    return shares.rename(index=lambda period: cohort.periods[period].label)


def _heading(key: str) -> str:
    kind, _, name = key.partition(".")
    return name if kind == "groups" else f"{name} (score)"


def _columns(patterns: list[str], names: list[str]) -> set[str]:
    return set(matching_columns(patterns, names, "", optional=True))
