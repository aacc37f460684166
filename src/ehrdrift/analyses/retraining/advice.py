"""Each policy's gain over never updating, the one to adopt, and whether to update now."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ehrdrift.analyses.measuring import metric_named
from ehrdrift.analyses.reference import live_periods
from ehrdrift.analyses.retraining.backtest import Backtest
from ehrdrift.analyses.retraining.choice import recommend, update_now
from ehrdrift.analyses.retraining.replay import Path, Replay
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.stats.estimates import Estimates

Row = dict[str, Any]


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
    return {
        column: values[index]
        for column, values in zip(("estimate", "lower", "upper"), ends, strict=True)
    }


def policy_rows(replay: Replay, paths: dict[str, Path], backtest: Backtest) -> Iterator[Row]:
    gains = backtest.gains()
    choice = recommend(*_grounds(replay, paths, backtest, gains))
    before_live = _before_live(replay, backtest.averaged)
    only_live = False
    if choice and before_live != backtest.averaged:
        # Successful treatment looks like decay, so the periods before it began must choose.
        earlier = recommend(*_grounds(replay, paths, backtest, backtest.gains(before_live)))
        only_live = not (before_live and earlier)
        choice = None if only_live else earlier
    chosen = None if choice is None else backtest.tested[choice]
    for index, (policy, path) in enumerate(paths.items()):
        row = {"policy": policy, "updates": len(path.updates), "update": path.policy.update}
        row["only_live"] = only_live
        for name, gain in gains.items():
            yield (
                row | {"metric": name, "recommended": index == chosen} | _joint_columns(gain, index)
            )


def now_rows(replay: Replay, paths: dict[str, Path], backtest: Backtest) -> Iterator[Row]:
    if not backtest.judged:
        return
    # A period that is cut short has the last word only if it gives an answer.
    for period in dict.fromkeys([*backtest.judged[-1:], *backtest.averaged[-1:]]):
        answer, choice, judged = _update_now(replay, paths, backtest, period)
        if answer != "unclear":
            break
    only_live = False
    if answer == "yes" and not _before_live(replay, [period]):
        answer, choice = "unclear", None
        for last in _before_live(replay, backtest.judged)[-1:]:
            answer, choice, _ = _update_now(replay, paths, backtest, last)
        only_live = answer != "yes"
        answer = "unclear" if only_live else answer
    row: Row = {"period": replay.cohort.periods[period].label, "answer": answer}
    row["only_live"] = only_live
    if choice is None:
        yield row
        return
    policy = list(paths)[backtest.tested[choice]]
    for name, gain in judged.items():
        yield row | {"policy": policy, "metric": name} | _joint_columns(gain, choice)


def _update_now(
    replay: Replay, paths: dict[str, Path], backtest: Backtest, period: int
) -> tuple[str, int | None, dict[str, Estimates]]:
    verdicts = replay.first.latest_verdicts(Rows(range(period + 1)))
    costs, gains, margins = _grounds(replay, paths, backtest, backtest.gains([period]))
    return *update_now(costs, gains, margins, verdicts), gains


def _before_live(replay: Replay, periods: list[int]) -> list[int]:
    return sorted(set(periods).difference(live_periods(replay.cohort, replay.evaluation)))
