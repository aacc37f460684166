"""Chooses the groups to keep on an earlier period, and tests that choice on the target period."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.attribution.plan import members
from ehrdrift.analyses.attribution.scores import batch_scores
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import difference_columns, measure
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.stats.metric import Floats

METRIC = "auroc"  # by calibration, a subset that predicts nothing could win
NEAR_TIE = 0.002


def most_durable(levels: Floats) -> int:
    """From the later level of coalitions 1 to 2^N - 1: the smallest that nearly ties the best."""
    tied = map(int, 1 + np.flatnonzero(levels >= np.nanmax(levels) - NEAR_TIE))
    return min(tied, key=lambda coalition: (coalition.bit_count(), -levels[coalition - 1]))


def durable_rows(
    evidence: Evidence, model: str, groups: Sequence[str], trial: int, target: int
) -> Iterator[dict[str, Any]]:
    cohort, levels = evidence.cohort, _trial_levels(evidence, model)
    if np.isnan(levels).all():
        return
    chosen, full = most_durable(levels), len(levels)
    subset = {"groups": "+".join(members(chosen, groups)), "metric": METRIC}
    value, full_value = levels[chosen - 1], levels[full - 1]
    yield subset | {
        "stage": "choice",
        "period": cohort.periods[trial].label,
        **{"value": value, "full_value": full_value, "estimate": value - full_value},
    }
    pair = _predictions_of(evidence, model, [chosen, full])
    later = measure(cohort, pair, cohort.in_period(target), [METRIC], evidence.evaluation)
    own, whole = later.metrics[METRIC][0], later.metrics[METRIC][1]
    gain = difference_columns(own.derive(own.values - whole.values))
    yield (subset | gain) | {
        "stage": "confirmation",
        "period": cohort.periods[target].label,
        **{"value": float(own.estimate), "full_value": float(whole.estimate)},
        "verdict": "keep_all" if chosen == full else _verdict(gain["lower"], gain["upper"]),
    }


def _verdict(lower: float, upper: float) -> str:
    return "better" if lower > 0 else "worse" if upper < 0 else "unconfirmed"


def _trial_levels(evidence: Evidence, model: str) -> Floats:
    unresampled = evidence.evaluation.model_copy(update={"bootstraps": 0})
    measured = (
        measure(evidence.cohort, batch.trial, batch.trial.rows, [METRIC], unresampled)
        for batch in batch_scores(evidence.fits[model].values())
    )
    return np.concatenate([each.metrics[METRIC].estimate for each in measured])


def _predictions_of(evidence: Evidence, model: str, coalitions: Sequence[int]) -> Predictions:
    found: dict[int, NDArray[np.floating]] = {}
    first = 1
    for batch in batch_scores(evidence.fits[model].values()):
        scores = batch.compared.scores
        found |= {c: scores[c - first].copy() for c in coalitions if 0 <= c - first < len(scores)}
        first += len(scores)
    return replace(batch.compared, scores=np.stack([found[c] for c in coalitions]))
