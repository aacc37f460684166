"""A cohort as arrays, and the one way to name a set of its rows."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.arrays import distinct
from ehrdrift.cohorts.periods import Period

Index = NDArray[np.intp]

FEWEST_PATIENTS = 11
"""No metric, and nothing in the report, rests on fewer patients with or without the outcome."""


@dataclass(frozen=True)
class Rows:
    """Labelled samples in some periods and a range of draws. It expresses every split."""

    periods: range
    draws: tuple[float, float] = (0.0, 1.0)
    """[low, high), wrapping round from 1 to 0 if high is the smaller."""
    known_by: date | None = None


class Counts(NamedTuple):
    """Patients with the outcome and without it."""

    positive: int
    negative: int


@dataclass(frozen=True, eq=False)
class Cohort:
    """One element a sample, in order of time."""

    key: str
    periods: tuple[Period, ...]
    shifted: bool
    """The dates are not calendar time, so the periods mean nothing."""
    period: NDArray[np.int32]
    label: NDArray[np.float32]
    """NaN if unknown."""
    stay_label: NDArray[np.float32]
    """Whether the sample's stay is a case. NaN if that is unknown, or the sample comes too late."""
    lead: NDArray[np.float32]
    """Hours from the prediction to the onset, where there is one."""
    known_at: NDArray[np.datetime64]
    patient: NDArray[np.uint64]
    stay: NDArray[np.int64]
    unit: NDArray[np.uint64]
    """A hash of the seed and the patient or cluster. It decides folds and bootstrap weights."""
    chance: NDArray[np.float32]
    """A draw in [0, 1] for the sample itself. It decides which negatives are thinned."""
    set_aside: NDArray[np.bool_]
    """The source gives a label, but its window passes the end of follow-up, so it is unknown."""
    redefinition: "Redefinition | None" = None

    @property
    def repeats(self) -> bool:
        return bool((self.stay != np.arange(len(self.stay))).any())

    @property
    def training(self) -> range:
        return range(sum(period.training for period in self.periods))

    @property
    def later(self) -> range:
        return range(len(self.training), len(self.periods))

    def select(self, rows: Rows) -> Index:
        first, last = np.searchsorted(self.period, (rows.periods.start, rows.periods.stop))
        draw = (self.unit[first:last] >> np.uint64(11)) / 2.0**53
        low, high = rows.draws
        chosen = (draw >= low) & (draw < high) if low <= high else (draw >= low) | (draw < high)
        chosen &= ~np.isnan(self.label[first:last])
        if rows.known_by:
            chosen &= self.known_at[first:last] <= np.datetime64(rows.known_by)
        return first + np.flatnonzero(chosen)

    def drawn(self, index: Index, most: int) -> Index:
        """At most so many of these rows, in order of time. A larger draw holds any smaller one."""
        return np.sort(index[np.argsort(self.chance[index], kind="stable")[:most]])

    def relabelled(self, period: int) -> "Cohort":
        """With every label under the definition that is in force when that period begins."""
        changed = self.redefinition and self.redefinition.day <= self.periods[period].start
        return self.redefinition.cohort if self.redefinition and changed else self

    def in_period(self, period: int) -> Index:
        return self.select(Rows(range(period, period + 1)))

    def is_full(self, period: int) -> bool:
        mostly_labelled = 2 * len(self.in_period(period)) >= np.sum(self.period == period)
        return self.periods[period].full and bool(mostly_labelled)

    def count(self, index: Index) -> Counts:
        patient, label = self.patient[index], self.label[index]
        return Counts(*(len(distinct(patient[label == value])) for value in (1, 0)))

    def can_judge(self, index: Index) -> bool:
        return all(self.has_enough_patients(index[self.label[index] == label]) for label in (0, 1))

    def has_enough_patients(self, index: Index) -> bool:
        # The first few rows nearly always settle it.
        tries = (index[: 20 * FEWEST_PATIENTS], index)
        return any(len(distinct(self.patient[rows])) >= FEWEST_PATIENTS for rows in tries)


class Redefinition(NamedTuple):
    day: date
    cohort: Cohort
    """The same samples, all under the new definition."""
