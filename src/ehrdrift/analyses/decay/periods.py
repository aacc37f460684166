"""One model's metrics in the reference and in each later period."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.measuring import Measurer
from ehrdrift.analyses.reference import REFERENCE, compared_periods, reference_rows
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.estimates import Estimates


class ByPeriod:
    def __init__(self, evidence: Evidence, model: str) -> None:
        self.evidence, self.cohort, self.evaluation = evidence, evidence.cohort, evidence.evaluation
        self.predictions = evidence.predictions(model, "baseline")
        self.measure = Measurer(self.cohort, self.predictions, self.evaluation)
        compared = compared_periods(self.cohort, self.evaluation.reference)
        self.compared = [self.cohort.periods[period].label for period in compared]

    @cached_property
    def samples(self) -> dict[str, Index]:
        """By period, with those after the reference whose labels are unknown."""
        cohort = self.cohort
        samples = {REFERENCE: reference_rows(cohort, self.evaluation.reference)}
        for period in cohort.later:
            samples[cohort.periods[period].label] = np.flatnonzero(cohort.period == period)
        return samples

    @cached_property
    def labelled(self) -> dict[str, Index]:
        label = self.cohort.label
        return {period: rows[~np.isnan(label[rows])] for period, rows in self.samples.items()}

    def levels(self, name: str, periods: Collection[str], subgroup: str = EVERYONE) -> Estimates:
        members = self.evidence.subgroups[subgroup]
        rows = (self.labelled[period] for period in periods)
        return Estimates.stack(
            [self.measure(own[members[own]], [name]).metrics[name][0] for own in rows]
        )
