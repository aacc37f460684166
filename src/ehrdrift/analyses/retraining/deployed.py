"""A model at the bedside, and what the labels known so far say about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from ehrdrift.analyses.measuring import measure, metric_named
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.recalibration import recalibration
from ehrdrift.stats.verdicts import judge
from ehrdrift.study.analyses import Evaluation

SMALLEST_RISK = 1e-9


@dataclass(frozen=True)
class Deployed:
    predictions: Predictions
    since: int
    """The first period that it serves."""
    reference: Index
    """Rows from before then that it has scored without learning from, or was calibrated on."""
    _measured: dict[bytes, dict[str, Estimates]] = field(default_factory=dict, init=False)

    def scores(self, rows: Index) -> np.ndarray:
        return self.predictions.scores[0][:, np.searchsorted(self.predictions.rows, rows)]

    def recalibrated(self, cohort: Cohort, rows: Index, slope: bool, since: int) -> Self:
        scores = self.predictions.scores.astype(np.float64)
        as_risks = self.predictions.scale == "probability"
        logits = logit(np.clip(scores, SMALLEST_RISK, 1 - SMALLEST_RISK)) if as_risks else scores
        places, labels = np.searchsorted(self.predictions.rows, rows), cohort.label[rows] == 1
        for refit in logits[0]:
            scored = ~np.isnan(refit[places])
            if 0 < labels[scored].sum() < scored.sum():
                intercept, factor = recalibration(labels[scored], refit[places][scored], slope)
                refit[:] = intercept + factor * refit
        predictions = replace(self.predictions, scores=expit(logits) if as_risks else logits)
        return replace(self, predictions=predictions, since=since, reference=rows)

    def latest_verdicts(
        self, cohort: Cohort, evaluation: Evaluation, known: Index
    ) -> Mapping[str, str]:
        """By metric, for the latest period with enough of the `known` labels."""
        served = (known[cohort.period[known] == p] for p in range(self.since, len(cohort.periods)))
        looks = [rows for rows in served if cohort.can_judge(rows)]
        if evaluation.reference == "held_out":
            looks.insert(0, np.intersect1d(self.reference, known))
        if len(looks) < 2:
            return {}
        reference, *later = (self._metrics(cohort, evaluation, rows) for rows in looks)
        verdicts = {}
        for name, margin in evaluation.margins:
            before = Estimates.stack([reference[name][0]] * len(later))
            after = Estimates.stack([look[name][0] for look in later])
            if np.isfinite(after.estimate[-1]):
                verdicts[name] = str(judge(metric_named(name), before, after, margin).verdict[-1])
        return verdicts

    def _metrics(self, cohort: Cohort, evaluation: Evaluation, rows: Index) -> dict[str, Estimates]:
        if (key := rows.tobytes()) not in self._measured:
            judged = dict(evaluation.margins)
            found = measure(cohort, self.predictions, rows, judged, evaluation.bootstraps)
            self._measured[key] = found.metrics
        return self._measured[key]
