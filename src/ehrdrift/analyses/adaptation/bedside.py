"""The arms' predicted risks, and the errors that they would make at a threshold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from ehrdrift.analyses.adaptation.plan import OLDEST, Arm
from ehrdrift.analyses.adaptation.splits import Splits
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.rounding import rounded_share

Row = dict[str, Any]
THRESHOLDS = np.arange(5, 50, 5) / 100
QUANTILES = np.arange(5, 100, 5) / 100


def risk_rows(splits: Splits, arms: dict[Arm, Predictions]) -> Iterator[Row]:
    for arm, predictions in arms.items():
        for period in range(splits.target + 1):
            risks = _risks(splits, predictions, splits.test_rows(range(period, period + 1)))
            if risks is not None:
                row = arm._asdict() | {"period": splits.cohort.periods[period].label}
                levels = np.quantile(risks, QUANTILES, axis=1).mean(axis=1)
                for quantile, risk in zip(QUANTILES, levels, strict=True):
                    yield row | {"quantile": quantile, "risk": risk}


def error_rows(splits: Splits, arms: dict[Arm, Predictions]) -> Iterator[Row]:
    """Per 100 at the whole study's prevalence, so that rows differ only by their models."""
    cohort, target = splits.cohort, range(splits.target, splits.target + 1)
    labels = cohort.label[cohort.period <= splits.target]
    cases = 100 * np.nanmean(labels, dtype=np.float64)
    shown_cases = 100 * rounded_share(cases / 100, np.isfinite(labels).sum())
    scenes = [(OLDEST, REFERENCE, cohort.training)]
    scenes += [(arm, cohort.periods[splits.target].label, target) for arm in arms]
    for arm, label, periods in scenes:
        rows = splits.test_rows(periods)
        if (risks := _risks(splits, arms[arm], rows)) is None:
            continue
        is_case = cohort.label[rows] == 1
        for threshold in THRESHOLDS:
            sensitivity = (risks[:, is_case] >= threshold).mean()
            specificity = (risks[:, ~is_case] < threshold).mean()
            yield arm._asdict() | {
                "period": label,
                "threshold": threshold,
                "sensitivity": sensitivity,
                "specificity": specificity,
                "false_alarms": (100 - cases) * (1 - specificity),
                "misses": cases * (1 - sensitivity),
                "shown_false_alarms": (100 - shown_cases)
                * rounded_share(1 - specificity, (~is_case).sum()),
                "shown_misses": shown_cases * rounded_share(1 - sensitivity, is_case.sum()),
            }


def _risks(splits: Splits, predictions: Predictions, rows: Index) -> Floats | None:
    """Seeds by rows, unless they were not scored or hold too few outcomes."""
    scores = predictions.scores[0][:, np.searchsorted(predictions.rows, rows)]
    usable = splits.cohort.can_judge(rows) and not np.isnan(scores).any()
    return expit(scores.astype(np.float64)) if usable else None
