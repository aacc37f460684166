"""Each policy's metrics by step, its gain over never updating, and the advice that follows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import LEVEL, difference_columns, level_columns
from ehrdrift.analyses.retraining import advice, windows
from ehrdrift.analyses.retraining.backtest import Backtest
from ehrdrift.analyses.retraining.plan import SAME_SIZE, sized_down
from ehrdrift.analyses.retraining.replay import Path, Replay
from ehrdrift.analyses.retraining.steps import Steps
from ehrdrift.study.retraining import Retraining

Row = dict[str, Any]
INTERVAL = ("estimate", "lower", "upper")
COLUMNS = {
    "steps": ("model", "policy", "period", "metric", *LEVEL, "updated"),
    "policies": (
        "model",
        "policy",
        "metric",
        "updates",
        *INTERVAL,
        "recommended",
        "update",
        "only_live",
    ),
    "now": ("model", "period", "answer", "policy", "metric", *INTERVAL, "only_live"),
    "sources": ("model", "source", "metric", *INTERVAL),
    "matrix": ("model", "trained_through", "period", "metric", "estimate"),
    "windows": ("model", "trained_through", "period", "metric", *LEVEL),
    "roc": (
        "model",
        "trained_through",
        "period",
        "false_alert_rate",
        "sensitivity",
        "shown_sensitivity",
    ),
}


def summarise(evidence: Evidence, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    retraining = Retraining(**settings)
    # An update is judged by its outcomes, not by what it expects of itself.
    observed = tuple(name for name in evidence.evaluation.metrics if name != "expected_auroc")
    evidence = replace(
        evidence, evaluation=evidence.evaluation.model_copy(update={"metrics": observed})
    )
    steps = Steps(evidence.cohort, retraining.delay)
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for model in evidence.fits:
        replay = Replay(evidence, model, steps)
        paths = {
            name: replay.path(policy, evidence.evaluation.measured)
            for name, policy in retraining.policies.items()
            if replay.suits(policy)
        }
        backtest = Backtest.of(evidence.cohort, list(paths.values()))
        for table, rows in {
            "steps": _step_rows(replay, paths),
            "policies": advice.policy_rows(replay, paths, backtest),
            "now": advice.now_rows(replay, paths, backtest),
            "sources": _source_rows(replay, paths),
            "matrix": windows.matrix_rows(replay),
            "windows": windows.window_rows(replay, backtest),
            "roc": windows.curve_rows(replay, backtest),
        }.items():
            tables[table] += ({"model": model} | row for row in rows)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _step_rows(replay: Replay, paths: dict[str, Path]) -> Iterator[Row]:
    for policy, path in paths.items():
        for name in replay.evaluation.metrics:
            for position, step in enumerate(replay.cohort.later):
                row = {
                    "policy": policy,
                    "period": replay.cohort.periods[step].label,
                    "metric": name,
                }
                level = level_columns(name, path.levels[name][position])
                yield row | level | {"updated": step in path.updates}


def _source_rows(replay: Replay, paths: dict[str, Path]) -> Iterator[Row]:
    """Splits the gain of refitting on everything at a refit on as many rows as the first model."""
    if SAME_SIZE not in replay.batches:
        return
    cumulative = sized_down(path.policy for path in paths.values())
    assert cumulative
    compared = [
        replay.path(policy, ["auroc", "oe"], batch)
        for policy, batch in (
            (paths["never"].policy, None),
            (cumulative, SAME_SIZE),
            (cumulative, None),
        )
    ]
    for name, gain in Backtest.of(replay.cohort, compared).gains().items():
        more_rows = gain.derive(gain.values[2] - gain.values[1])
        for source, part in {"newer rows": gain[1], "more rows": more_rows}.items():
            yield {"source": source, "metric": name} | difference_columns(part)
