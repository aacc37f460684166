"""Each policy's metrics by step, and its mean gain over never updating."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import difference_columns, level_columns, measure, metric_named
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.retraining.choice import recommend
from ehrdrift.stats.estimates import Estimates

Row = dict[str, Any]
INTERVAL = ("estimate", "lower", "upper")
COLUMNS = {
    "steps": ("model", "policy", "period", "metric", *INTERVAL),
    "policies": ("model", "policy", "metric", "updates", *INTERVAL, "recommended"),
}


def summarise(evidence: Evidence) -> dict[str, pd.DataFrame]:
    cohort, evaluation = evidence.cohort, evidence.evaluation
    steps: list[Row] = []
    policies: list[Row] = []
    for model in evidence.fits:
        updates, untested, paths = _policy_paths(evidence, model)
        by_step = {
            cohort.periods[step].label: measure(
                cohort, paths, cohort.in_period(step), evaluation.measured, evaluation.bootstraps
            ).metrics
            for step in cohort.later
        }
        gains = {
            name: _mean_gain(name, Estimates.stack([step[name] for step in by_step.values()]))
            for name in evaluation.measured
        }
        for gain in gains.values():
            gain.values[untested] = np.nan
        margins = {name: metric_named(name).as_loss(size) for name, size in evaluation.margins}
        judged = {name: gains[name] for name in margins if np.isfinite(gains[name].estimate).all()}
        chosen = recommend(list(updates.values()), judged, margins)
        for index, (policy, count) in enumerate(updates.items()):
            for name in evaluation.metrics:
                row = {"model": model, "policy": policy, "metric": name}
                steps += (
                    row | {"period": period} | level_columns(name, step[name][index])
                    for period, step in by_step.items()
                )
            choice = {"updates": count, "recommended": index == chosen}
            for name, gain in gains.items():
                row = {"model": model, "policy": policy, "metric": name}
                policies.append(row | choice | difference_columns(gain[index]))
    tables = {"steps": steps, "policies": policies}
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _policy_paths(evidence: Evidence, model: str) -> tuple[dict[str, int], list[bool], Predictions]:
    """Each policy's updates, whether none was ever tested, and its scores.

    Those are the baseline's until the first update, so an untested policy would seem to gain
    exactly nothing.
    """
    cohort, baseline = evidence.cohort, evidence.predictions(model, "baseline")
    updates, untested, paths = {"never": 0}, [False], [baseline.scores[0]]
    for policy in (batch for batch in evidence.fits[model] if batch != "baseline"):
        updated = evidence.predictions(model, policy)
        path = baseline.scores[0].copy()
        path[:, np.searchsorted(baseline.rows, updated.rows)] = updated.scores[0]
        paths.append(path)
        updates[policy] = updated.facts["updates"]
        served = np.unique(cohort.period[updated.rows])
        untested.append(not any(cohort.can_judge(cohort.in_period(step)) for step in served))
    return updates, untested, replace(baseline, scores=np.stack(paths))


def _mean_gain(name: str, levels: Estimates) -> Estimates:
    """From steps by policies to one estimate a policy, over the steps with enough outcomes."""
    judged = np.isfinite(levels.estimate).all(axis=1)
    levels = levels[judged] if judged.any() else levels
    loss = metric_named(name).loss(levels.values)
    return levels.derive((loss[:, :1] - loss).mean(axis=0))
