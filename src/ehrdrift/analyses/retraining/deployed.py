"""A model at the bedside, and what the labels known so far say about it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from ehrdrift.analyses.measuring import Level, Measurer, metric_named
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.recalibration import as_logits, recalibration
from ehrdrift.stats.verdicts import judge
from ehrdrift.study.analyses import Evaluation


@dataclass(frozen=True)
class Deployed:
    cohort: Cohort
    """With the labels that it learnt from."""
    evaluation: Evaluation
    predictions: Predictions
    since: int
    """The first period that it serves."""

    @cached_property
    def _measure(self) -> Measurer:
        """Policies often hold the same model in a period, which is then measured once."""
        return Measurer(self.cohort, self.predictions, self.evaluation)

    def measured(self, rows: Index, names: Collection[str]) -> dict[str, Level]:
        found = self._measure(rows, names).metrics
        return {name: found[name][0] for name in names}

    def recalibrated(self, rows: Index, slope: bool, since: int) -> Self:
        scores, threshold = self.predictions.scores.astype(np.float64), self.predictions.threshold
        if threshold is not None:  # it moves with the scores, so the same patients are alerted
            scores = np.append(scores, threshold)[None, None]
        as_risks = self.predictions.scale == "probability"
        logits = as_logits(scores, self.predictions.scale)
        places, labels = np.searchsorted(self.predictions.rows, rows), self.cohort.label[rows] == 1
        for refit in logits[0]:
            scored = ~np.isnan(refit[places])
            if 0 < labels[scored].sum() < scored.sum():
                intercept, factor = recalibration(labels[scored], refit[places][scored], slope)
                refit[:] = intercept + factor * refit
        scores = expit(logits) if as_risks else logits
        if threshold is not None:
            scores, threshold = scores[..., :-1], scores[0, 0, -1]
        predictions = replace(self.predictions, scores=scores, basis=rows, threshold=threshold)
        return replace(self, predictions=predictions, since=since)

    def latest_verdicts(self, usable: Rows) -> Mapping[str, str]:
        """By metric, for the latest period with enough of the `usable` labels."""
        cohort, margins = self.cohort, dict(self.evaluation.margins)
        known = np.intersect1d(cohort.select(usable), self.predictions.scored, assume_unique=True)
        served = (known[cohort.period[known] == p] for p in range(self.since, len(cohort.periods)))
        looks = [rows for rows in served if cohort.can_judge(rows)]
        if self.evaluation.reference == "held_out":
            looks.insert(0, np.intersect1d(self.predictions.basis, known, assume_unique=True))
        if len(looks) < 2:
            return {}
        reference, *later = (self.measured(rows, margins) for rows in looks)
        verdicts = {}
        for name, margin in margins.items():
            before = Estimates.stack([reference[name]] * len(later))
            after = Estimates.stack([look[name] for look in later])
            if np.isfinite(after.estimate[-1]):
                verdicts[name] = str(judge(metric_named(name), before, after, margin).verdict[-1])
        return verdicts
