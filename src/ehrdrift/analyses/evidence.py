"""What an analysis summarises: a cohort, its predictions, and the shared bootstrap."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ehrdrift import storage
from ehrdrift.analyses.attributes import subgroup_masks
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.withholding import withheld_levels
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.sources.records import Records, open_records
from ehrdrift.study.analyses import Evaluation
from ehrdrift.study.data import Data
from ehrdrift.study.groups import Subgroup

EVERYONE = "all"


@dataclass(frozen=True)
class Evidence:
    cohort: Cohort
    evaluation: Evaluation
    data: Data
    records: Path
    samples: Path
    fits: dict[str, dict[str, Path]]
    """By model, then by batch."""
    blocks: dict[str, list[Path]]

    def predictions(self, model: str, batch: str) -> Predictions:
        return storage.load(Predictions, self.fits[model][batch])

    def open_records(self) -> AbstractContextManager[Records]:
        return open_records(self.data, self.records, self.samples)

    @cached_property
    def subgroups(self) -> dict[str, NDArray[np.bool_]]:
        masks = {EVERYONE: np.ones(len(self.cohort.label), dtype=bool)}
        if self.evaluation.subgroups:
            with self.open_records() as records:
                for subgroup in self.evaluation.subgroups:
                    masks |= _shown_masks(records, subgroup)
        return masks


def _shown_masks(records: Records, subgroup: Subgroup) -> dict[str, NDArray[np.bool_]]:
    prefix = f"{subgroup.name}="
    masks = {
        key.removeprefix(prefix): mask for key, mask in subgroup_masks(records, subgroup).items()
    }
    stand_ins = withheld_levels(records, subgroup.name, masks)
    return {prefix + stand_ins.get(level, level): mask for level, mask in masks.items()}
