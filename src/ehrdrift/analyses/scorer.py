"""Gives one metric what it reads of one model: scores, risks or alerts, by sample or by stay."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ehrdrift.analyses.counted import Counted, hours_ahead
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.stats.alerts import alerts_per_hundred, lift, ppv, sensitivity, specificity
from ehrdrift.stats.calibration import prevalence
from ehrdrift.stats.metric import Floats, Metric, Weights
from ehrdrift.stats.roc import ks_threshold, threshold_at_sensitivity
from ehrdrift.stats.rounding import (
    BASE,
    FEWEST_FOR_A_RATE,
    rounded,
    rounded_interval,
    rounded_share,
)
from ehrdrift.study.analyses import Threshold

PARTS = 5
SHARES = (sensitivity, specificity, ppv, lift, alerts_per_hundred, prevalence)


class Denominator(NamedTuple):
    """The metric is `factor` times a count over `total`."""

    total: float
    factor: float = 1
    shown_factor: float = 1

    def shown(self, estimate: float, lower: float, upper: float) -> list[float]:
        """From rounded counts, for the shareable files."""
        limits = rounded_interval(lower / self.factor, upper / self.factor, self.total)
        is_precise = rounded(self.total, BASE) >= FEWEST_FOR_A_RATE
        shares = (
            rounded_share(estimate / self.factor, self.total) if is_precise else np.nan,
            *limits,
        )
        return [self.shown_factor * share for share in shares]


@dataclass(frozen=True)
class Scorer:
    cohort: Cohort
    predictions: Predictions
    variant: int
    setting: Threshold
    metric: Metric

    def suits(self, rows: Index) -> bool:
        """Whether the scores are of the right kind, and the metric rests on enough patients."""
        metric, cohort = self.metric, self.cohort
        if metric.needs_probabilities and self.predictions.scale == "rank":
            return False
        sides = [rows[cohort.label[rows] == label] for label in (0, 1)]
        if not metric.needs_labels:
            sides = [rows]
        if metric.per_stay:
            sides += [rows[cohort.stay_label[rows] == label] for label in (0, 1)]
        if metric.among_alerted:
            alerted = [
                counted.rows[alerts & counted.labels if metric.reads_lead else alerts]
                for counted, alerts in self.raised(rows)
            ]
            sides.append(np.concatenate([rows[:0], *alerted]))
        return all(map(cohort.has_enough_patients, sides))

    def replicates(self, rows: Index, scores: Floats, weights: Weights) -> Floats:
        metric = self.metric
        counted = Counted.of(self.cohort, rows, scores, metric.per_stay)
        if metric.per_stay:
            weights = weights[np.searchsorted(rows, counted.rows)]
        if metric.threshold is None:
            as_risks = metric.needs_probabilities and self.predictions.scale == "logit"
            values = expit(counted.scores) if as_risks else counted.scores
            return metric.replicates(counted.labels, values, weights)
        thresholds = self._thresholds(counted, weights)
        alerts = (
            hours_ahead(self.cohort, rows, scores, thresholds)
            if metric.reads_lead
            else counted.scores[:, None] >= thresholds
        )
        found = metric.replicates(counted.labels, alerts, weights)
        return np.where(np.isnan(thresholds).any(axis=0), np.nan, found)

    def raised(self, rows: Index) -> Iterator[tuple[Counted, NDArray[np.bool_]]]:
        """For each refit that has a threshold: what it counts, and which of those it alerts."""
        for counted in self.by_refit(rows):
            once = np.ones((len(counted.rows), 1), dtype=np.uint8)
            thresholds = self._thresholds(counted, once)[:, 0]
            if not np.isnan(thresholds).any():
                yield counted, counted.scores >= thresholds

    def denominator(self, rows: Index) -> Denominator | None:
        """Of a metric that is a share of counts. A row counts once, whatever the refits."""
        formula = self.metric.replicates
        if formula not in SHARES:
            return None
        pooled = Counted.pooled(self.by_refit(rows))
        repeats = len(pooled.rows) / len(distinct(pooled.rows))
        everyone, cases = len(pooled.rows) / repeats, pooled.labels.sum() / repeats
        if formula in (ppv, lift):
            alerted = sum(alerts.sum() for _, alerts in self.raised(rows)) / repeats
            if formula is ppv:
                return Denominator(alerted)
            return Denominator(
                alerted, everyone / cases, rounded(everyone, BASE) / rounded(cases, BASE)
            )
        counts: dict[object, float] = {sensitivity: cases, specificity: everyone - cases}
        factor = 100 if formula is alerts_per_hundred else 1
        return Denominator(counts.get(formula, everyone), factor, factor)

    def _thresholds(self, counted: Counted, weights: Weights) -> Floats:
        """What is counted by replicates, where either axis may be 1. NaN if none can be had."""
        if self.metric.threshold == "alert" and self.predictions.threshold is not None:
            return np.full((1, 1), self.predictions.threshold)
        if not self.setting.is_chosen(self.metric.threshold):
            risk = self.setting.risk
            assert risk
            on_scale = {"probability": risk, "logit": logit(risk), "rank": np.nan}
            return np.full((1, 1), on_scale[self.predictions.scale])
        if self.setting.per_period:
            return self._chosen(counted.labels, counted.scores, weights)[None]
        # No row is tested at a threshold that its own patient helped to choose.
        in_basis = np.isin(counted.rows, self.predictions.basis)
        return self._fixed()[np.where(in_basis, self._part(counted), PARTS), None]

    def by_refit(self, rows: Index) -> list[Counted]:
        per_stay = self.metric.per_stay
        return Counted.by_refit(self.cohort, self.predictions, rows, per_stay, self.variant)

    @lru_cache(maxsize=8)  # noqa: B019 - equal instances share it, so each period need not sort
    def _fixed(self) -> Floats:
        """From all the refits' held-out rows: without each part of the units, then with all."""
        cohort, rows = self.cohort, self.predictions.basis
        if self.metric.per_stay:  # a stay's label is not known until those of its samples are
            labelled = np.flatnonzero(~np.isnan(cohort.label))
            unknown = np.setdiff1d(labelled, rows, assume_unique=True)
            rows = rows[~np.isin(cohort.stay[rows], cohort.stay[unknown])]
        refits = self.by_refit(rows)
        pooled = Counted.pooled(refits)
        without = (self._part(pooled)[:, None] != np.arange(PARTS + 1)).astype(np.uint8)
        return self._chosen(pooled.labels, pooled.scores, without)

    def _part(self, counted: Counted) -> NDArray[np.intp]:
        return (self.cohort.unit[counted.rows] % PARTS).astype(np.intp)

    def _chosen(self, labels: NDArray[np.bool_], scores: Floats, weights: Weights) -> Floats:
        if labels.all() or not labels.any():
            return np.full(weights.shape[1], np.nan)
        if self.metric.threshold == "ks":
            return ks_threshold(labels, scores, weights)
        return threshold_at_sensitivity(labels, scores, weights, self.setting.sensitivity)
