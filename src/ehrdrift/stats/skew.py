"""Intervals for a fall in AUROC, which allow for the skew of its two sides.

A lucky sample lacks the few cases that a model ranks badly, so its AUROC is too high and its
bootstrap error too small at once. Each side therefore gets a lopsided interval, and the two are
squared and added: the method of variance estimates recovery, or MOVER (Newcombe, 1998; Zou and
Donner, 2008).
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats

UNSEEN = 0.3
"""How fast AUROC's variance is taken to grow toward 0.5, where a proportion's rate is 1.

It was chosen by simulation: less lets false verdicts pass 5% at an AUROC of 0.97, more costs power.
"""


def fall_interval(
    fall: Estimates, before: Estimates, after: Estimates, quantile: float
) -> tuple[Floats, Floats]:
    """`fall` is `before` less `after`, and perhaps less other terms that are not skewed."""
    critical = stdtrit(fall.freedom, quantile)
    before_down, before_up = _reaches(before, critical)
    after_down, after_up = _reaches(after, critical)
    # MOVER is for independent sides. Noise that they share cancels, and its skew with it.
    apart = np.hypot(before.error, after.error)
    with np.errstate(divide="ignore", invalid="ignore"):
        left = np.where(fall.error < apart, fall.error / apart, 1)
    others = critical * np.sqrt(np.maximum(fall.error**2 - apart**2, 0))
    return (
        fall.estimate - np.hypot(left * np.hypot(before_down, after_up), others),
        fall.estimate + np.hypot(left * np.hypot(before_up, after_down), others),
    )


def _reaches(level: Estimates, critical: Floats) -> tuple[Floats, Floats]:
    """How far below and how far above its estimate the truth may lie."""
    value, plain = level.estimate, critical * level.error
    with np.errstate(divide="ignore", invalid="ignore"):
        on_logit = np.where((value > 0) & (value < 1), plain / (value * (1 - value)), 0)
    down = value - expit(logit(value) - on_logit)
    up = expit(logit(value) + on_logit) - value
    # The logit scale cannot widen an error of nearly 0. Wilson's (1927) limit can, since it takes
    # the variance at the limit itself: reach^2 = plain^2 + 2 * pull * reach.
    pull = critical**2 * UNSEEN * np.abs(value - 0.5) / level.patients
    inward = pull + np.hypot(pull, plain)
    return (
        np.where(value > 0.5, np.maximum(down, inward), down),
        np.where(value < 0.5, np.maximum(up, inward), up),
    )
