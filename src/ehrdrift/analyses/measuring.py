"""Metrics of predictions on a set of rows, over the refits and the shared bootstrap."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.scorer import Scorer
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.registry import METRICS, load
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Metric
from ehrdrift.stats.weights import bootstrap_weights
from ehrdrift.study.analyses import Evaluation

MOST_WEIGHTS = 200_000_000  # bytes held at once; beyond it, replicates go in chunks


def metric_named(name: str) -> Metric:
    return load(METRICS[name])


@dataclass(frozen=True)
class Measured:
    n: int
    positives: int
    metrics: dict[str, Estimates]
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
    usable = [pair for pair in wanted if pair[1].suits(scored)] if cohort.can_judge(scored) else []
    step = max(MOST_WEIGHTS // max(len(rows), 1), 32)
    for first in range(0, replicates, step) if usable else ():
        chunk = slice(first, min(first + step, replicates))
        all_weights = bootstrap_weights(cohort.unit[rows], range(chunk.start, chunk.stop))
        for refit, own in enumerate(has_say):
            weights = all_weights if own.all() else all_weights[own]
            for name, scorer in usable if own.any() else ():
                scores = predictions.scores[scorer.variant, refit, places[own]].astype(np.float64)
                found = scorer.replicates(rows[own], scores, weights)
                results[name][scorer.variant, refit, chunk] = found
    labels, units = cohort.label[scored], cohort.unit[scored]
    freedom = min(len(np.unique(units[labels == value])) for value in (0, 1)) - 1
    return Measured(
        n=len(scored),
        positives=int(labels.sum()),
        metrics={name: Estimates.from_refits(found, freedom) for name, found in results.items()},
    )


def level_columns(name: str, level: Estimates) -> dict[str, float]:
    """The estimate and interval of one value of a metric."""
    lower, upper = level.bounded_interval(metric_named(name))
    return {"estimate": float(level.estimate), "lower": float(lower), "upper": float(upper)}


def difference_columns(difference: Estimates) -> dict[str, float]:
    """The estimate and interval of one quantity that may take either sign."""
    lower, upper = difference.interval()
    return {"estimate": float(difference.estimate), "lower": float(lower), "upper": float(upper)}
