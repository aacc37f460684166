"""Lopsided intervals for levels between 0 and 1.

A lucky sample lacks the few cases that a model ranks badly, so its AUROC is too high and its
bootstrap error too small at once. At exactly 0 or 1, no replicate differs at all.
"""

import numpy as np
from scipy.special import expit, logit

from ehrdrift.stats.metric import Floats

AUROC_GROWTH = 0.3
"""How fast AUROC's variance is taken to grow toward 0.5, where a proportion's rate is 1.

It was chosen by simulation: less lets false verdicts pass 5% at an AUROC of 0.97, more costs power.
"""


def reaches(
    value: Floats, error: Floats, patients: Floats | float, critical: Floats, is_auroc: bool
) -> tuple[Floats, Floats]:
    """How far below and how far above `value` the truth may lie."""
    plain, inside = critical * error, (value > 0) & (value < 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        on_logit = np.where(inside, plain / (value * (1 - value)), 0)
        # The logit scale cannot widen an error of nearly 0. Wilson's limit can, since it takes the
        # variance at the limit itself: reach^2 = plain^2 + 2 * pull * reach.
        pull = critical**2 * (AUROC_GROWTH if is_auroc else 1) * np.abs(value - 0.5) / patients
        inward = (pull + np.hypot(pull, plain)) * (is_auroc | ~inside)
    down = value - expit(logit(value) - on_logit)
    up = expit(logit(value) + on_logit) - value
    return (
        np.where(value > 0.5, np.maximum(down, inward), down),
        np.where(value < 0.5, np.maximum(up, inward), up),
    )
