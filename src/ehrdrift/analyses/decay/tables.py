"""Each metric by period and subgroup, and all that follows from those."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.decay import bedside
from ehrdrift.analyses.decay.case_mix import EXPECTED, case_mix_rows
from ehrdrift.analyses.decay.pairs import pair_rows
from ehrdrift.analyses.decay.periods import ByPeriod
from ehrdrift.analyses.decay.timely import stay_rows, timely_roc_rows
from ehrdrift.analyses.decay.verdicts import verdict_rows
from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.measuring import LEVEL, level_columns
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.analyses.scorer import Scorer
from ehrdrift.arrays import distinct
from ehrdrift.stats.alerts import TIMELY_SENSITIVITY

Row = dict[str, Any]
CELL, INTERVAL = ("model", "period", "subgroup", "metric"), ("estimate", "lower", "upper")
COLUMNS = {
    "metrics": (*CELL, "n", "positives", *LEVEL),
    "verdicts": (
        *(*CELL, *INTERVAL, "verdict", "value", "reference_value"),
        *(
            "detectable",
            "outcomes_needed",
            "excess",
            "excess_lower",
            "excess_upper",
            "live",
            "full",
        ),
    ),
    "models": (
        *("model", "scale", "unscored", "unscored_patients", "never_scored"),
        *("reference_unscored", "reference_unscored_patients"),
    ),
    "case_mix": ("model", "period", "part", *INTERVAL),
    "calibration": ("model", "period", "patients", "predicted", "observed", "shown_observed"),
    "net_benefit": (
        *("model", "period", "threshold", "net_benefit", "treat_all"),
        *("shown_net_benefit", "shown_treat_all"),
    ),
    "errors": ("model", "period", "error", "per_1000", *LEVEL),
    "stays": ("model", "period", "result", "stays", "patients"),
    "timely_roc": ("model", "period", "false_alert_rate", "sensitivity", "shown_sensitivity"),
    "pairs": ("first", "second", "period", "metric", "n", *INTERVAL),
}


def summarise(evidence: Evidence) -> dict[str, pd.DataFrame]:
    cohort, models = evidence.cohort, {name: ByPeriod(evidence, name) for name in evidence.fits}
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for name, model in models.items():
        threshold = evidence.evaluation.threshold
        timely = Scorer(cohort, model.predictions, 0, threshold, TIMELY_SENSITIVITY)
        for table, found in {
            "metrics": _metric_rows(model),
            "verdicts": verdict_rows(model),
            "models": [_model_facts(model)],
            "case_mix": case_mix_rows(model),
            "calibration": bedside.calibration_rows(model),
            "net_benefit": bedside.net_benefit_rows(model),
            "errors": bedside.error_rows(model),
            "stays": stay_rows(timely, model.labelled) if cohort.repeats else [],
            "timely_roc": timely_roc_rows(timely, model.labelled) if cohort.repeats else [],
        }.items():
            tables[table] += ({"model": name} | row for row in found)
    tables["pairs"] += pair_rows(models)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _metric_rows(model: ByPeriod) -> Iterator[Row]:
    evaluation = model.evaluation
    # Measured together, they share one draw of the weights.
    together = [*evaluation.metrics, *evaluation.judged(model.cohort.repeats)]
    for period, labelled in model.labelled.items():
        for subgroup, members in model.evidence.subgroups.items():
            extras = bedside.RATES if subgroup == EVERYONE else ()
            model.measure(labelled[members[labelled]], [*together, *extras])
            for name in evaluation.metrics:
                rows = model.samples[period] if name == EXPECTED else labelled
                cell = model.measure(rows[members[rows]], [name])
                row = {"period": period, "subgroup": subgroup, "metric": name}
                counts = {"n": cell.n, "positives": cell.positives}
                yield row | counts | level_columns(name, cell.metrics[name][0])


def _model_facts(model: ByPeriod) -> Row:
    cohort, predictions = model.cohort, model.predictions
    rows, patient = predictions.unscored, cohort.patient
    later, in_reference = (
        rows[cohort.period[rows] >= cohort.later.start],
        np.isin(rows, model.labelled[REFERENCE]),
    )
    return {
        "scale": "mapped" if predictions.mapped else predictions.scale,
        "unscored": len(later),
        "unscored_patients": len(distinct(patient[later])),
        "never_scored": len(np.setdiff1d(patient[later], patient[predictions.scored]))
        if len(later)
        else 0,
        "reference_unscored": int(in_reference.sum()),
        "reference_unscored_patients": len(distinct(patient[rows[in_reference]])),
    }
