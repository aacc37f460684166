"""Who trains, validates and tests. Every experiment is tested on the same 15% of the units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ehrdrift.analyses.target import target_period
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Index, Rows
from ehrdrift.errors import StudyError
from ehrdrift.models.fits import Fit

TEST, SEEN = (0.0, 0.15), (0.15, 1.0)
TRAINING, VALIDATION = (0.15, 0.85), (0.85, 1.0)
# The pooled models train on 45% of the latest source period, and validate on 35%.
LATEST_UNUSED, LATEST_VALIDATION = (0.6, 0.65), (0.65, 1.0)


@dataclass(frozen=True)
class Splits:
    cohort: Cohort
    target: int
    """All earlier periods are the sources."""
    latest_source: int
    """The last of them with enough outcomes to validate on."""

    @classmethod
    def of(cls, cohort: Cohort, named: str | None) -> Self:
        def judged(periods: range, draws: tuple[float, float]) -> list[int]:
            rows = {
                period: cohort.select(Rows(range(period, period + 1), draws)) for period in periods
            }
            return [period for period in periods if cohort.can_judge(rows[period])]

        target = target_period(cohort, "held_out", named, "analyses.adaptation.target")
        if named is None and (testable := judged(cohort.later, TEST)):
            target = max(testable, key=lambda period: (cohort.is_full(period), period))
        target = target or cohort.later[-1]
        if not (sources := judged(range(target), LATEST_VALIDATION)):
            raise StudyError(
                f"{cohort.key}: adaptation chooses its networks on 35% of a period before "
                f"{cohort.periods[target].label}, which must hold {FEWEST_PATIENTS} patients with "
                "the outcome and as many without. Make `periods` longer."
            )
        return cls(cohort, target, sources[-1])

    @property
    def validation(self) -> Rows:
        return Rows(range(self.latest_source, self.latest_source + 1), LATEST_VALIDATION)

    def test_rows(self, periods: range | None = None) -> Index:
        return self.cohort.select(Rows(periods or range(self.target + 1), TEST))

    @property
    def sources(self) -> Cohort:
        """The cohort without any label that the pooled models must not see."""
        cohort, latest = self.cohort, self.validation.periods
        validating = np.isin(cohort.unit, cohort.unit[cohort.select(self.validation)])
        hidden = (cohort.period >= self.target) | (
            validating & (cohort.period != self.latest_source)
        )
        hidden[cohort.select(Rows(latest, LATEST_UNUSED))] = True
        return replace(cohort, label=np.where(hidden, np.float32("nan"), cohort.label))

    def pooled_fit(self, groups: tuple[str, ...], unlabelled: int = 0) -> Fit:
        """It has fewer than `unlabelled` such rows if the target period does."""
        cohort = replace(self.cohort, label=np.zeros_like(self.cohort.label))
        eligible = cohort.select(Rows(range(self.target, self.target + 1), TRAINING))
        drawn = cohort.drawn(eligible, unlabelled)
        rows = Rows(range(self.target), SEEN)
        return Fit(groups, rows, self.validation, unlabelled=tuple(drawn.tolist()))

    def own_fit(self, groups: tuple[str, ...], periods: range) -> Fit:
        return Fit(groups, Rows(periods, SEEN), Rows(periods, VALIDATION))
