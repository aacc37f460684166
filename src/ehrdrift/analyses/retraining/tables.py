"""Each policy's metrics by step, its gain over never updating, and the advice that follows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import difference_columns, level_columns, metric_named
from ehrdrift.analyses.retraining import windows
from ehrdrift.analyses.retraining.backtest import Backtest
from ehrdrift.analyses.retraining.choice import recommend, update_now
from ehrdrift.analyses.retraining.plan import SAME_SIZE, sized_down
from ehrdrift.analyses.retraining.replay import Path, Replay
from ehrdrift.analyses.retraining.steps import Steps
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.stats.estimates import Estimates
from ehrdrift.study.retraining import Retraining

Row = dict[str, Any]
INTERVAL = ("estimate", "lower", "upper")
COLUMNS = {
    "steps": ("model", "policy", "period", "metric", *INTERVAL, "updated"),
    "policies": ("model", "policy", "metric", "updates", *INTERVAL, "recommended", "update"),
    "now": ("model", "period", "answer", "policy", "metric", *INTERVAL),
    "sources": ("model", "source", "metric", *INTERVAL),
    "matrix": ("model", "trained_through", "period", "metric", "estimate"),
    "windows": ("model", "trained_through", "period", "metric", *INTERVAL),
    "roc": ("model", "trained_through", "period", "false_alert_rate", "sensitivity"),
}


def summarise(evidence: Evidence, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    retraining = Retraining(**settings)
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
            "steps": _step_rows(replay, paths, backtest),
            "policies": _policy_rows(replay, paths, backtest),
            "now": _now_rows(replay, paths, backtest),
            "sources": _source_rows(replay, paths),
            "matrix": windows.matrix_rows(replay),
            "windows": windows.window_rows(replay, backtest),
            "roc": windows.curve_rows(replay, backtest),
        }.items():
            tables[table] += ({"model": model} | row for row in rows)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _step_rows(replay: Replay, paths: dict[str, Path], backtest: Backtest) -> Iterator[Row]:
    for index, (policy, path) in enumerate(paths.items()):
        for name in replay.evaluation.metrics:
            for position, step in enumerate(replay.cohort.later):
                row = {
                    "policy": policy,
                    "period": replay.cohort.periods[step].label,
                    "metric": name,
                }
                level = level_columns(name, backtest.levels[name][position, index])
                yield row | level | {"updated": step in path.updates}


def _grounds(
    replay: Replay, paths: dict[str, Path], backtest: Backtest, gains: dict[str, Estimates]
) -> tuple[list[tuple[int, int]], dict[str, Estimates], dict[str, float]]:
    """The costs, gains and margins of the tested policies, in the metrics that can be judged."""
    costs = [list(paths.values())[index].cost for index in backtest.tested]
    margins = {name: metric_named(name).as_loss(size) for name, size in replay.evaluation.margins}
    tested = {name: gains[name][backtest.tested] for name in margins}
    return (
        costs,
        {n: gain for n, gain in tested.items() if np.isfinite(gain.estimate).all()},
        margins,
    )


def _joint_columns(gain: Estimates, index: int) -> Row:
    """An interval that holds for all the policies at once, and so for one picked as the best."""
    ends = (gain.estimate, *gain.simultaneous_interval())
    return {column: values[index] for column, values in zip(INTERVAL, ends, strict=True)}


def _policy_rows(replay: Replay, paths: dict[str, Path], backtest: Backtest) -> Iterator[Row]:
    gains = backtest.gains()
    choice = recommend(*_grounds(replay, paths, backtest, gains))
    chosen = None if choice is None else backtest.tested[choice]
    for index, (policy, path) in enumerate(paths.items()):
        row = {"policy": policy, "updates": len(path.updates), "update": path.policy.update}
        for name, gain in gains.items():
            yield (
                row | {"metric": name, "recommended": index == chosen} | _joint_columns(gain, index)
            )


def _now_rows(replay: Replay, paths: dict[str, Path], backtest: Backtest) -> Iterator[Row]:
    if not backtest.judged:
        return
    # A period that is cut short has the last word only if it gives an answer.
    for period in dict.fromkeys([*backtest.judged[-1:], *backtest.averaged[-1:]]):
        verdicts = replay.first.latest_verdicts(Rows(range(period + 1)))
        costs, judged, margins = _grounds(replay, paths, backtest, backtest.gains(only=period))
        answer, choice = update_now(costs, judged, margins, verdicts)
        if answer != "unclear":
            break
    row = {"period": replay.cohort.periods[period].label, "answer": answer}
    if choice is None:
        yield row
        return
    policy = list(paths)[backtest.tested[choice]]
    for name, gain in judged.items():
        yield row | {"policy": policy, "metric": name} | _joint_columns(gain, choice)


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
