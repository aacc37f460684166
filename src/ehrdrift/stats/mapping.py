"""From a score that is not a probability to log odds, without changing any rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ehrdrift.stats.log_loss import log_losses
from ehrdrift.stats.logistic_line import fit_logistic_line
from ehrdrift.stats.metric import Floats

KNOTS = 50


@dataclass(frozen=True)
class Mapping:
    knots: Floats
    logits: Floats

    @classmethod
    def fit(cls, labels: NDArray[np.bool_], scores: Floats) -> Self | None:
        """A logistic fit on the scores or on their normal quantiles, whichever is likelier.

        Points suit the first, and skewed scores such as percentages the second. None if a higher
        score is not a higher risk.
        """
        if labels.all() or not labels.any() or np.ptp(scores) == 0:
            return None
        knots = np.unique(np.quantile(scores, np.linspace(0, 1, KNOTS), method="nearest"))
        fitted = []
        for shape in ((knots - scores.mean()) / scores.std(), normal_quantiles(knots, scores)):
            values = cls(knots, shape)(scores)
            intercept, slope = fit_logistic_line(values, labels, np.ones(len(labels)), 0.0, 0.0)
            loss = log_losses(labels, intercept + slope * values).sum()
            fitted += [(loss, cls(knots, intercept + slope * shape))] if slope > 0 else []
        return min(fitted, key=lambda pair: pair[0])[1] if fitted else None

    def __call__(self, scores: Floats) -> Floats:
        """Straight between the knots, and at the overall slope beyond them."""
        inside = np.clip(scores, self.knots[0], self.knots[-1])
        slope = np.ptp(self.logits) / np.ptp(self.knots)
        return np.interp(inside, self.knots, self.logits) + slope * (scores - inside)


def normal_quantiles(values: NDArray[np.floating], among: NDArray[np.floating]) -> Floats:
    return ndtri(mid_ranks(values, among))


def mid_ranks(values: NDArray[np.floating], among: NDArray[np.floating]) -> Floats:
    """The share of `among` that lies below each value, with ties counted as half."""
    ordered = np.sort(among)
    twice = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return twice / (2 * len(ordered))
