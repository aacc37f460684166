"""A Fit names everything that one training depends on. This module lays out the refits."""

from dataclasses import dataclass
from datetime import date

from ehrdrift.cohorts.cohort import Rows
from ehrdrift.study.models import Training

VALIDATION_SHARE = 0.15
HELD_OUT_SHARE = 0.2  # when there is a single refit


@dataclass(frozen=True)
class Fit:
    groups: tuple[str, ...]
    rows: Rows
    """All that the fit may see."""
    validation: Rows
    """The part of `rows` that a model which stops early sets aside."""


def held_out_draws(training: Training) -> list[tuple[float, float]]:
    """For each refit, the draws that it never sees."""
    if training.model.given or (training.refits == 1 and training.reference == "first_period"):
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
) -> Fit:
    low, high = held_out
    start = high % 1.0
    validation_end = (start + VALIDATION_SHARE * (1 - (high - low))) % 1.0
    return Fit(
        groups=tuple(sorted(groups)),
        rows=Rows(periods, (start, low or 1.0), known_by),
        validation=Rows(periods, (start, validation_end), known_by),
    )
