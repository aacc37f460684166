"""Splits the decay in AUROC at the value that the predicted risks alone would suggest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ehrdrift.analyses.counted import Counted
from ehrdrift.analyses.decay.periods import ByPeriod
from ehrdrift.analyses.measuring import Measurer
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.recalibration import as_logits, recalibration

EXPECTED = "expected_auroc"


def case_mix_rows(model: ByPeriod) -> Iterator[dict[str, Any]]:
    """A period without an observed AUROC has only the first part, from all its samples."""
    if not model.compared:
        return
    periods = [REFERENCE, *model.compared]
    observed = model.levels("auroc", periods)
    rows = [
        model.labelled[period] if known else model.samples[period]
        for period, known in zip(periods, observed.estimate >= 0, strict=True)
    ]
    measure = Measurer(model.cohort, _calibrated(model), model.evaluation)
    expected = Estimates.stack([measure(own, [EXPECTED]).metrics[EXPECTED][0] for own in rows])
    case_mix, decay = (side.values[0] - side.values[1:] for side in (expected, observed))
    parts = {
        "case mix": expected[1:].derive(case_mix, expected[0]),
        "model": observed[1:].derive(decay - case_mix, observed[0]),
    }
    for name, part in parts.items():
        ends = zip(model.compared, part.estimate, *part.simultaneous_interval(), strict=True)
        for period, estimate, lower, upper in ends:
            yield {
                "period": period,
                "part": name,
                "estimate": estimate,
                "lower": lower,
                "upper": upper,
            }


def _calibrated(model: ByPeriod) -> Predictions:
    """Risks that were always too timid would put a change of patients down to the model."""
    predictions, reference = model.predictions, model.labelled[REFERENCE]
    if predictions.scale == "rank":
        return predictions
    logits = replace(
        predictions, scores=as_logits(predictions.scores, predictions.scale), scale="logit"
    )
    refits = Counted.by_refit(model.cohort, logits, reference, per_stay=False)
    scored, labels, scores = Counted.pooled(refits)
    if not model.cohort.can_judge(scored):
        return predictions
    intercept, slope = recalibration(labels, scores, fit_slope=True)
    return replace(logits, scores=intercept + slope * logits.scores)
