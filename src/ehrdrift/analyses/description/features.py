"""What each group holds (Table 2), its commonest features by name, and any that leak."""

from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.analyses.description import leaks
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.arrays import distinct
from ehrdrift.features.block import Block

COMMONEST = 4
COUNTS = ("features", "columns", "samples", "patients", "untimed")


def feature_tables(
    evidence: Evidence, categories: dict[str, str | None], absent: list[str], names: dict[str, str]
) -> dict[str, pd.DataFrame]:
    groups, commonest, leaking = [], [], []
    check = leaks.LeakCheck(evidence.cohort)
    for group, category in categories.items():
        block = Block.from_shards(evidence.blocks[f"groups.{group}"], evidence.cohort.patient)
        leaking += check.rows(group, block)
        uses = block.matrix.getnnz(axis=0)
        filled = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        features = dict.fromkeys(block.columns[index].feature for index in filled)
        reach = _reach(block.matrix, block.patient)
        groups.append((group, category, False, len(features), len(filled), *reach, block.untimed))
        for feature in islice(features, COMMONEST):
            own = np.flatnonzero([column.feature == feature for column in block.columns])
            reach = _reach(block.matrix[:, own], block.patient)
            commonest.append((group, feature, names.get(feature, feature), *reach))
    groups += [(group, None, True, 0, 0, 0, 0, 0) for group in absent]
    return {
        "groups": pd.DataFrame(groups, columns=["group", "category", "absent", *COUNTS]),
        "commonest": pd.DataFrame(
            commonest, columns=["group", "feature", "name", "samples", "patients"]
        ),
        "leaks": pd.DataFrame(leaking, columns=leaks.COLUMNS),
    }


def _reach(cells: csr_matrix, patient: NDArray[np.uint64]) -> tuple[int, int]:
    """How many distinct samples and patients."""
    reached = np.diff(cells.indptr) > 0
    return int(reached.sum()), len(distinct(patient[reached]))
