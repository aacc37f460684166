"""Metrics of predictions on a set of rows, over the refits and the shared bootstrap."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.scorer import Denominator, Scorer
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.registry import METRICS, load
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Metric
from ehrdrift.stats.weights import weights_in_chunks
from ehrdrift.study.analyses import Evaluation

LEVEL = ("estimate", "lower", "upper", "shown_estimate", "shown_lower", "shown_upper")


def metric_named(name: str) -> Metric:
    return load(METRICS[name])


@dataclass(frozen=True)
class Level(Estimates):
    """A metric as it was measured."""

    denominator: Denominator | None = None
    """Of the first variant, if the metric is a share of counts."""


@dataclass(frozen=True)
class Measured:
    n: int
    positives: int
    metrics: dict[str, Level]
    """One estimate a variant; NaN if the outcomes are too few or the scores do not suit."""


def measure(
    cohort: Cohort,
    predictions: Predictions,
    rows: Index,
    metrics: Iterable[str],
    evaluation: Evaluation,
) -> Measured:
    places = np.searchsorted(predictions.rows, rows)
    has_say = ~np.isnan(predictions.scores[0][:, places])
    scored = rows[has_say.any(axis=0)]
    variants, refits = predictions.scores.shape[:2]
    replicates = 1 + evaluation.bootstraps
    results = {name: np.full((variants, refits, replicates), np.nan) for name in metrics}
    wanted = [
        (name, Scorer(cohort, predictions, variant, evaluation.threshold, metric_named(name)))
        for name, variant in product(results, range(variants))
    ]
    usable = [(name, scorer) for name, scorer in wanted if scorer.suits(scored)]
    for chunk, all_weights in weights_in_chunks(cohort.unit[rows], replicates) if usable else ():
        for refit, own in enumerate(has_say):
            weights = all_weights if own.all() else all_weights[own]
            for name, scorer in usable if own.any() else ():
                scores = predictions.scores[scorer.variant, refit, places[own]].astype(np.float64)
                found = scorer.replicates(rows[own], scores, weights)
                results[name][scorer.variant, refit, chunk] = found
    labels, units = cohort.label[scored], cohort.unit[scored]
    rarer = min(len(distinct(units[labels == value])) for value in (0, 1))
    # Folds differ mostly by their rows, which the bootstrap counts, and not by their models.
    folded = refits > 1 and has_say.sum() == len(scored)
    patients = min(cohort.count(scored))
    denominators = {name: own.denominator(scored) for name, own in usable if not own.variant}
    estimates = {}
    for name, found in results.items():
        freedom = (rarer if metric_named(name).needs_labels else len(distinct(units))) - 1
        level = Level.from_refits(found, freedom, folded, patients)
        estimates[name] = replace(level, denominator=denominators.get(name))
    return Measured(len(scored), int((labels == 1).sum()), estimates)


class Measurer:
    """`measure` for one model, which remembers what it has found."""

    def __init__(self, cohort: Cohort, predictions: Predictions, evaluation: Evaluation) -> None:
        self._measure = partial(measure, cohort, predictions, evaluation=evaluation)
        self._found: dict[bytes, Measured] = {}

    def __call__(self, rows: Index, metrics: Collection[str]) -> Measured:
        key = hashlib.sha256(rows.tobytes()).digest()
        if key not in self._found:
            self._found[key] = self._measure(rows, metrics)
        known = self._found[key]
        if missing := [name for name in metrics if name not in known.metrics]:
            known.metrics.update(self._measure(rows, missing).metrics)
        return known


def level_columns(name: str, level: Level) -> dict[str, float]:
    """The estimate and interval of one value of a metric, exactly and as the report shows them."""
    exact = list(map(float, (level.estimate, *level.bounded_interval(metric_named(name)))))
    shown = level.denominator.shown(*exact) if level.denominator else exact
    return dict(zip(LEVEL, exact + shown, strict=True))


def difference_columns(difference: Estimates) -> dict[str, float]:
    """The estimate and interval of one quantity that may take either sign."""
    lower, upper = difference.interval()
    return {"estimate": float(difference.estimate), "lower": float(lower), "upper": float(upper)}
