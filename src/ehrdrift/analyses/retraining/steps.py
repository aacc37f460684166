"""What is known at the start of each period, and so what an update there can learn from."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Literal

import numpy as np

from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.models.trainer import can_train

Window = int | Literal["training"] | None


@dataclass(frozen=True)
class Steps:
    """A step is the start of a period, and is named by that period's index."""

    cohort: Cohort
    delay: timedelta

    def known(self, periods: range, step: int) -> Rows:
        today = datetime.combine(self.cohort.periods[step].start, time())
        return Rows(periods, known_by=today - self.delay)

    def known_rows(self, periods: range, step: int) -> Index:
        return self.cohort.select(self.known(periods, step))

    def has_new_labels(self, step: int) -> bool:
        first = self.cohort.later.start
        before, now = (len(self.known_rows(range(first, end), end)) for end in (step - 1, step))
        return now > before

    def window(self, step: int, window: Window, earliest: int = 0) -> Rows | None:
        """The latest periods with known labels, or None if there are too few.

        Where labels are slow, the latest period has hardly any, so the window reaches further back
        until it has enough outcomes and half the rows that it usually would.
        """
        if not self.has_new_labels(step):
            return None
        length = len(self.cohort.training) if window == "training" else window or step
        latest = int(self.cohort.period[self.known_rows(range(step), step)[-1]])
        start = max(latest + 1 - length, earliest)
        samples = np.searchsorted(self.cohort.period, (start, latest + 1))
        usual = self._labelled_share(step) * np.diff(samples).item()
        for first in range(start, earliest - 1, -1):
            rows = self.known(range(first, step), step)
            large = first == earliest or 2 * len(self.cohort.select(rows)) >= usual
            if large and can_train(self.cohort, rows):
                return rows
        return None

    def _labelled_share(self, step: int) -> float:
        """Of the samples whose labels are due by this step. Some never get one."""
        rows = self.known(range(step), step)
        due = (self.cohort.period < step) & (self.cohort.known_at <= np.datetime64(rows.known_by))
        return len(self.cohort.select(rows)) / due.sum()
