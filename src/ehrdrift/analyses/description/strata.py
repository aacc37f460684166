"""The rows of `breakdown.csv` for one way to divide the cohort."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.description.variables import Variable, count_distinct
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.rounding import PRINTED_BASE, rounded_share

Row = dict[str, Any]
KNOWN_LEVELS = 2  # of the outcome: yes and no


class Strata:
    """The cohort divided into strata, of which only those with any rows are described."""

    def __init__(self, name: str, by: list[Variable], patient: Index) -> None:
        self.name, self.by, self.patient = name, by, patient
        labels = list(product(*(variable.levels for variable in by)))
        self.stratum = np.ravel_multi_index([v.codes for v in by], [len(v.levels) for v in by])
        self.size = np.bincount(self.stratum, minlength=len(labels))
        self.keys = {
            index: {"by": name, **dict(zip(("stratum", "outcome"), labels[index], strict=False))}
            for index in np.flatnonzero(self.size)
        }

    def sizes(self) -> Iterator[Row]:
        about = {"characteristic": "Size"}
        patients = count_distinct(self.stratum, self.patient)
        for index, keys in self.keys.items():
            yield keys | about | {"n": self.size[index], "patients": patients[index]}

    def levels(self, variable: Variable, among_known: bool = False) -> Iterator[Row]:
        if variable in self.by:
            return
        about = {"characteristic": variable.name}
        width = len(variable.levels) + 1
        cell, cells = self.stratum * width + variable.codes, len(self.size) * width
        counts = np.bincount(cell, minlength=cells).reshape(-1, width)
        patients = count_distinct(cell, self.patient, cells).reshape(-1, width)
        for (index, keys), (code, level) in product(self.keys.items(), enumerate(variable.levels)):
            n, known = counts[index, code], among_known and code < KNOWN_LEVELS
            total = counts[index, :KNOWN_LEVELS].sum() if known else self.size[index]
            found = {"level": level, "n": n, "patients": patients[index, code]}
            share = n / total if total else np.nan
            shown = rounded_share(share, total, PRINTED_BASE)
            yield (keys | about | found | {"share": share, "shown_share": shown})

    def means(self, variable: Variable) -> Iterator[Row]:
        about = {"characteristic": variable.name}
        numbers = pd.Series(variable.numbers).dropna()
        stratum = self.stratum[numbers.index]
        patients = count_distinct(stratum, self.patient[numbers.index])
        by_stratum = numbers.groupby(stratum)
        for (index, n), mean, sd in zip(
            by_stratum.size().items(), by_stratum.mean(), by_stratum.std(), strict=True
        ):
            found = {"n": n, "patients": patients[index], "mean": mean, "sd": sd}
            yield self.keys[index] | about | found
