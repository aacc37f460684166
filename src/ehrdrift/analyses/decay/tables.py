"""Each metric by period and subgroup, and the verdicts on the judged ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.decay.timely import stay_rows, timely_roc_rows
from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.measuring import Measured, level_columns, measure, metric_named
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import REFERENCE, compared_periods, reference_rows
from ehrdrift.analyses.scorer import Scorer
from ehrdrift.stats.alerts import TIMELY_SENSITIVITY
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.verdicts import judge

Cells = dict[tuple[str, str], Measured]
"""By period and subgroup."""

CELL, INTERVAL = ("model", "period", "subgroup", "metric"), ("estimate", "lower", "upper")
COLUMNS = {
    "metrics": (*CELL, "n", "positives", *INTERVAL),
    "verdicts": (*CELL, *INTERVAL, "verdict", "value", "reference_value"),
    "models": ("model", "scale", "unscored", "unscored_patients"),
    "stays": ("model", "period", "result", "stays", "patients"),
    "timely_roc": ("model", "period", "false_alert_rate", "sensitivity"),
}


def summarise(evidence: Evidence) -> dict[str, pd.DataFrame]:
    cohort, evaluation = evidence.cohort, evidence.evaluation
    periods = {REFERENCE: reference_rows(cohort, evaluation.reference)}
    periods |= {cohort.periods[period].label: cohort.in_period(period) for period in cohort.later}
    tables: dict[str, list[dict[str, Any]]] = {name: [] for name in COLUMNS}
    for model in evidence.fits:
        predictions = evidence.predictions(model, "baseline")
        cells = {
            (period, subgroup): measure(
                cohort, predictions, rows[members[rows]], evaluation.measured, evaluation
            )
            for period, rows in periods.items()
            for subgroup, members in evidence.subgroups.items()
        }
        timely = Scorer(cohort, predictions, 0, evaluation.threshold, TIMELY_SENSITIVITY)
        for table, found in {
            "metrics": _metric_rows(evidence, cells),
            "verdicts": _verdict_rows(evidence, cells),
            "models": [_model_facts(evidence, predictions)],
            "stays": stay_rows(timely, periods) if cohort.repeats else [],
            "timely_roc": timely_roc_rows(timely, periods) if cohort.repeats else [],
        }.items():
            tables[table] += ({"model": model} | row for row in found)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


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
