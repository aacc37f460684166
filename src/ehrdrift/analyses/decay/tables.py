"""Each metric by period and subgroup, and the verdicts on the judged ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.measuring import Measured, level_columns, measure, metric_named
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import REFERENCE, compared_periods, reference_rows
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.verdicts import judge

Cells = dict[tuple[str, str], Measured]
"""By period and subgroup."""

VERDICT_COLUMNS = (
    *("model", "period", "subgroup", "metric", "estimate", "lower", "upper", "verdict"),
    *("value", "reference_value"),
)


def summarise(evidence: Evidence) -> dict[str, pd.DataFrame]:
    metrics, verdicts, models = [], [], []
    for model in evidence.fits:
        predictions = evidence.predictions(model, "baseline")
        cells = _measure_cells(evidence, predictions)
        metrics += [{"model": model} | row for row in _metric_rows(evidence, cells)]
        verdicts += [{"model": model} | row for row in _verdict_rows(evidence, cells)]
        models.append({"model": model} | _model_facts(evidence, predictions))
    return {
        "metrics": pd.DataFrame(metrics),
        "verdicts": pd.DataFrame(verdicts, columns=VERDICT_COLUMNS),
        "models": pd.DataFrame(models),
    }


def _measure_cells(evidence: Evidence, predictions: Predictions) -> Cells:
    cohort, evaluation = evidence.cohort, evidence.evaluation
    periods = {REFERENCE: reference_rows(cohort, evaluation.reference)}
    periods |= {cohort.periods[period].label: cohort.in_period(period) for period in cohort.later}
    return {
        (period, subgroup): measure(
            cohort, predictions, rows[members[rows]], evaluation.measured, evaluation.bootstraps
        )
        for period, rows in periods.items()
        for subgroup, members in evidence.subgroups.items()
    }


def _metric_rows(evidence: Evidence, cells: Cells) -> Iterator[dict[str, Any]]:
    for (period, subgroup), cell in cells.items():
        for name in evidence.evaluation.metrics:
            row = {"period": period, "subgroup": subgroup, "metric": name}
            counts = {"n": cell.n, "positives": cell.positives}
            yield row | counts | level_columns(name, cell.metrics[name][0])


def _verdict_rows(evidence: Evidence, cells: Cells) -> Iterator[dict[str, Any]]:
    """Everyone's periods are one family of looks, and all the subgroups' periods another."""
    cohort, evaluation = evidence.cohort, evidence.evaluation
    periods = [cohort.periods[i].label for i in compared_periods(cohort, evaluation.reference)]
    for family in ([EVERYONE], [name for name in evidence.subgroups if name != EVERYONE]):
        looks = [(period, subgroup) for subgroup in family for period in periods]
        for name, margin in evaluation.margins if looks else ():
            later = Estimates.stack([cells[look].metrics[name][0] for look in looks])
            reference = Estimates.stack(
                [cells[REFERENCE, who].metrics[name][0] for _, who in looks]
            )
            judged = judge(metric_named(name), reference, later, margin)._asdict()
            judged |= {"value": later.estimate, "reference_value": reference.estimate}
            for index, (period, subgroup) in enumerate(looks):
                row = {"period": period, "subgroup": subgroup, "metric": name}
                yield row | {column: values[index] for column, values in judged.items()}


def _model_facts(evidence: Evidence, predictions: Predictions) -> dict[str, Any]:
    after_training = evidence.cohort.period[predictions.rows] >= evidence.cohort.later.start
    unscored = predictions.rows[after_training & np.isnan(predictions.scores[0, 0])]
    return {
        "scale": predictions.scale,
        "unscored": len(unscored),
        "unscored_patients": len(np.unique(evidence.cohort.patient[unscored])),
    }
