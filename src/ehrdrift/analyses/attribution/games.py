"""The worth of every subset of the groups, in the reference and in the target period."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ehrdrift.analyses.attribution.scores import batch_scores
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import measure
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.stats.estimates import Estimates


def subset_worth(
    evidence: Evidence, model: str, rows: Index, metrics: Sequence[str]
) -> dict[str, Estimates]:
    """For each metric, one estimate a coalition, starting with the empty one."""
    found: dict[str, list[Estimates]] = defaultdict(list)
    for predictions in _all_predictions(evidence, model):
        measured = measure(evidence.cohort, predictions, rows, metrics, evidence.evaluation)
        for name, estimates in measured.metrics.items():
            found[name] += [estimates[variant] for variant in range(len(predictions.scores))]
    return {name: Estimates.stack(coalitions) for name, coalitions in found.items()}


def _all_predictions(evidence: Evidence, model: str) -> Iterator[Predictions]:
    batches = (batch.compared for batch in batch_scores(evidence.fits[model].values()))
    first = next(batches)
    return chain([_constant(evidence.cohort, first), first], batches)


def _constant(cohort: Cohort, like: Predictions) -> Predictions:
    """A model with no features gives everyone the training window's rate."""
    rate = cohort.label[cohort.select(Rows(cohort.training))].mean(dtype=np.float64)
    scores = np.where(np.isnan(like.scores[:1]), np.nan, rate)
    return replace(like, scores=scores, scale="probability")
