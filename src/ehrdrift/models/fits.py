"""A Fit names everything that one training depends on. This module lays out the refits."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Rows
from ehrdrift.models.base import Ensemble
from ehrdrift.study.models import Training

VALIDATION_SHARE = 0.15
HELD_OUT_SHARE = 0.2  # when there is a single refit


@dataclass(frozen=True)
class Fit:
    """Its seed comes from its repr. Fits that differ only outside that start from the same one."""

    groups: tuple[str, ...]
    rows: Rows
    """All that the fit may see."""
    validation: Rows
    """The part of `rows` that a model which stops early sets aside."""
    half_life: float | None = field(default=None, repr=False)
    """The number of periods over which a row's weight halves."""
    ensemble: Ensemble | None = field(default=None, repr=False)
    unlabelled: tuple[int, ...] = field(default=(), repr=False)
    """Samples to align with. They are one environment, and all the others a second."""

    def weights(self, periods: NDArray[np.int32]) -> NDArray[np.float64] | None:
        if self.half_life is None:
            return None
        weights = 0.5 ** ((periods.max() - periods) / self.half_life)
        return weights / weights.mean()


def held_out_draws(training: Training) -> list[tuple[float, float]]:
    """For each refit, the draws that it never sees."""
    if training.holds_none_out:
        return [(0.0, 0.0)]
    if training.refits == 1:
        return [(0.0, HELD_OUT_SHARE)]
    return [
        (fold / training.refits, (fold + 1) / training.refits) for fold in range(training.refits)
    ]


def fit_without(
    held_out: tuple[float, float],
    groups: tuple[str, ...],
    periods: range,
    known_by: date | None = None,
    share: float = 1.0,
    half_life: float | None = None,
) -> Fit:
    """With `share`, the fit sees only that part of the units that are not held out."""
    low, high = held_out
    start, width = high % 1.0, share * (1 - (high - low))
    end = (low or 1.0) if share == 1 else (start + width) % 1.0
    return Fit(
        groups=tuple(sorted(groups)),
        rows=Rows(periods, (start, end), known_by),
        validation=Rows(periods, (start, (start + VALIDATION_SHARE * width) % 1.0), known_by),
        half_life=half_life,
    )
