"""Every arm in every period, its gain over pooled ERM in the target, and how it was chosen."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift import storage
from ehrdrift.analyses.adaptation.bedside import error_rows, risk_rows
from ehrdrift.analyses.adaptation.fits import Candidate, Experiment
from ehrdrift.analyses.adaptation.plan import IN_PERIOD, NETWORK, OLDEST, POOLED, Arm
from ehrdrift.analyses.adaptation.splits import Splits
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import (
    LEVEL,
    Measured,
    difference_columns,
    level_columns,
    measure,
    metric_named,
)
from ehrdrift.stats.estimates import Estimates

Row = dict[str, Any]
Levels = dict[tuple[Arm, int], Measured]
"""By arm and period."""

INTERVAL, JOINT = ("estimate", "lower", "upper"), ("joint_lower", "joint_upper")
COLUMNS = {
    "comparison": (*Arm._fields, "metric", *INTERVAL, *JOINT, "period"),
    "metrics": (*Arm._fields, "period", "metric", "n", "positives", *LEVEL),
    "shift": ("period", "metric", *INTERVAL, *JOINT),
    "search": ("params", "validation_loss", "chosen"),
    "sweep": (*Arm._fields, "penalty", "validation_loss", "chosen", "metric", "estimate"),
    "risks": (*Arm._fields, "period", "quantile", "risk"),
    "errors": (
        *(*Arm._fields, "period", "threshold"),
        *("sensitivity", "specificity", "false_alarms", "misses"),
        *("shown_false_alarms", "shown_misses"),
    ),
}


def summarise(
    evidence: Evidence, arms: list[list[Any]], metrics: list[str], target: str | None
) -> dict[str, pd.DataFrame]:
    splits, files = Splits.of(evidence.cohort, target), evidence.fits[NETWORK]
    every_arm = [OLDEST, IN_PERIOD, POOLED, *(Arm(*arm) for arm in arms)]
    experiments = {arm: storage.load(Experiment, files[arm.batch]) for arm in every_arm}
    run = {arm: each.predictions for arm, each in experiments.items() if each.predictions}
    levels = {
        (arm, period): measure(
            splits.cohort,
            predictions,
            splits.test_rows(range(period, period + 1)),
            metrics,
            evidence.evaluation,
        )
        for arm, predictions in run.items()
        for period in range(splits.target + 1)
    }
    search = [storage.load(Candidate, f) for name, f in files.items() if name.startswith("search")]
    tables = {
        "comparison": _comparison_rows(splits, levels, every_arm[2:], metrics),
        "metrics": _metric_rows(splits, levels),
        "shift": _shift_rows(splits, levels, metrics),
        "search": _search_rows(search),
        "sweep": _sweep_rows(evidence, splits, experiments, metrics),
        "risks": risk_rows(splits, run),
        "errors": error_rows(splits, run),
    }
    return {name: pd.DataFrame(rows, columns=COLUMNS[name]) for name, rows in tables.items()}


def _metric_rows(splits: Splits, levels: Levels) -> Iterator[Row]:
    for (arm, period), cell in levels.items():
        row = arm._asdict() | {"period": splits.cohort.periods[period].label}
        for name, level in cell.metrics.items() if cell.n else ():
            counts = {"metric": name, "n": cell.n, "positives": cell.positives}
            yield row | counts | level_columns(name, level[0].with_freedom_of_refits())


def _gain(better: Measured, worse: Measured, name: str) -> Estimates:
    first, second, loss = better.metrics[name][0], worse.metrics[name][0], metric_named(name).loss
    return first.derive(loss(second.values) - loss(first.values), second).with_freedom_of_refits()


def _family(gains: list[Estimates]) -> Iterator[Row]:
    """Each one's own interval, and one that holds for them all at once."""
    joint = zip(*Estimates.stack(gains).simultaneous_interval(), strict=True) if gains else ()
    for gain, ends in zip(gains, joint, strict=True):
        row = difference_columns(gain) | dict(zip(JOINT, ends, strict=True))
        # A few seeds that disagree can stretch an interval past what any gain could be.
        yield row | {end: np.clip(row[end], -1, 1) for end in ("lower", "upper", *JOINT)}


def _comparison_rows(
    splits: Splits, levels: Levels, arms: list[Arm], metrics: list[str]
) -> Iterator[Row]:
    """The two bounds are one family of comparisons, and all the algorithms another."""
    target, label = splits.target, splits.cohort.periods[splits.target].label
    # If it trained on every source period, the oldest model differs only in its number of rows.
    bounds = [IN_PERIOD] if len(splits.cohort.training) == target else [OLDEST, IN_PERIOD]
    for family in (bounds, arms):
        looks = [(arm, name) for arm in family for name in metrics]
        run = [(arm, name) for arm, name in looks if (arm, target) in levels]
        gains = [_gain(levels[arm, target], levels[POOLED, target], name) for arm, name in run]
        found = dict(zip(run, _family(gains), strict=True))
        for arm, name in looks:
            yield arm._asdict() | {"metric": name, "period": label} | found.get((arm, name), {})


def _shift_rows(splits: Splits, levels: Levels, metrics: list[str]) -> Iterator[Row]:
    periods = range(splits.cohort.later.start, splits.target + 1)
    for name in metrics:
        gains = [_gain(levels[IN_PERIOD, p], levels[OLDEST, p], name) for p in periods]
        for period, columns in zip(periods, _family(gains), strict=True):
            yield {"period": splits.cohort.periods[period].label, "metric": name} | columns


def _search_rows(search: list[Candidate]) -> Iterator[Row]:
    best = np.argmin([candidate.loss for candidate in search])
    for index, candidate in enumerate(search):
        params = json.dumps(candidate.params, sort_keys=True)
        yield {"params": params, "validation_loss": candidate.loss, "chosen": index == best}


def _sweep_rows(
    evidence: Evidence, splits: Splits, experiments: dict[Arm, Experiment], metrics: list[str]
) -> Iterator[Row]:
    rows = splits.test_rows(range(splits.target, splits.target + 1))
    point = evidence.evaluation.model_copy(update={"bootstraps": 0})
    for arm, experiment in experiments.items():
        for trial in experiment.trials:
            row = arm._asdict() | {"penalty": trial.penalty, "validation_loss": trial.loss}
            row["chosen"] = trial is experiment.chosen
            found = measure(splits.cohort, trial.predictions, rows, metrics, point)
            for name, level in found.metrics.items():
                yield row | {"metric": name, "estimate": float(level[0].estimate)}
