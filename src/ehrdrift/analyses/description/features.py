"""What each group holds (Table 2), its commonest features by name, and any that leak."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from ehrdrift import storage
from ehrdrift.analyses.description import leaks
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.features.entries import Entries

COMMONEST = 4
COUNTS = ("features", "columns", "samples", "patients", "untimed")


def feature_tables(
    evidence: Evidence, categories: dict[str, str | None], absent: list[str], names: dict[str, str]
) -> dict[str, pd.DataFrame]:
    groups, commonest, leaking = [], [], []
    check = leaks.LeakCheck(evidence.cohort)
    for group, category in categories.items():
        shards = [storage.load(Entries, path) for path in evidence.blocks[f"groups.{group}"]]
        leaking += check.rows(group, shards)
        columns = shards[0].columns
        uses = np.sum([np.bincount(s.column, minlength=len(columns)) for s in shards], axis=0)
        filled = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        features = dict.fromkeys(columns[index].feature for index in filled)
        reach = _reach(evidence.cohort, (shard.sample for shard in shards))
        groups.append(
            (group, category, False, len(features), len(filled), *reach, shards[0].untimed)
        )
        for feature in islice(features, COMMONEST):
            own = np.array([column.feature == feature for column in columns])
            reach = _reach(evidence.cohort, (shard.sample[own[shard.column]] for shard in shards))
            commonest.append((group, feature, names.get(feature, feature), *reach))
    groups += [(group, None, True, 0, 0, 0, 0, 0) for group in absent]
    return {
        "groups": pd.DataFrame(groups, columns=["group", "category", "absent", *COUNTS]),
        "commonest": pd.DataFrame(
            commonest, columns=["group", "feature", "name", "samples", "patients"]
        ),
        "leaks": pd.DataFrame(leaking, columns=leaks.COLUMNS),
    }


def _reach(cohort: Cohort, samples: Iterator[np.ndarray]) -> tuple[int, int]:
    """How many distinct samples and patients."""
    reached = np.zeros(len(cohort.label), dtype=bool)
    for some in samples:
        reached[some] = True
    return int(reached.sum()), len(distinct(cohort.patient[reached]))
