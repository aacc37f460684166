"""Gives the positives more say in training, and takes it out of the predicted risks again."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Index
from ehrdrift.models.examples import Examples
from ehrdrift.stats.intercept import matching_intercept
from ehrdrift.stats.metric import Scale
from ehrdrift.study.models import ModelSettings


@dataclass(frozen=True)
class Balance:
    copies: int
    weight: float

    @classmethod
    def of(cls, settings: ModelSettings, labels: NDArray[np.float32]) -> Self:
        negatives, positives = int((labels == 0).sum()), int((labels == 1).sum())
        copies, weight = settings.oversample, settings.positive_weight
        if copies == "balanced":
            copies = max(negatives // positives, 1)
        return cls(copies, negatives / (positives * copies) if weight == "balanced" else weight)

    @property
    def odds(self) -> float:
        """The factor by which training raises the odds."""
        return self.copies * self.weight

    def oversampled(self, rows: Index, labels: NDArray[np.float32]) -> Index:
        return np.repeat(rows, np.where(labels == 1, self.copies, 1))


def favouring_positives(examples: Examples, weight: float) -> Examples:
    if weight == 1:
        return examples
    weights = np.where(examples.labels == 1, weight, 1.0)
    if examples.weights is not None:
        weights *= examples.weights
    # A mean of one leaves the strength of a model's regularisation as it was.
    return replace(examples, weights=weights / weights.mean())


def times_odds(scores: NDArray[np.floating], scale: Scale, factor: float) -> NDArray[np.floating]:
    """Undoes a change of the classes' shares in training (Elkan, 2001)."""
    if factor == 1 or scale == "rank":
        return scores
    if scale == "logit":
        return scores + math.log(factor)
    return scores * factor / (scores * factor + 1 - scores)


def measured_correction(risks: NDArray[np.floating], examples: Examples) -> float:
    """The factor on the odds at which the risks add up to the outcomes."""
    with np.errstate(divide="ignore"):  # risks of 0 and 1 stay what they are
        logits = np.log(risks) - np.log1p(-risks)
    return math.exp(matching_intercept(examples.labels == 1, logits, examples.weights))
