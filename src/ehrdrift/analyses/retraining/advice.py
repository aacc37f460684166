"""Each policy's gain over never updating, the one to adopt, and whether to update now."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ehrdrift.analyses.measuring import metric_named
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
    if choice and before_live != backtest.averaged:
        # Successful treatment looks like decay, so an update must have helped before it began.
        earlier = recommend(*_grounds(replay, paths, backtest, backtest.gains(before_live)))
        choice = choice if before_live and earlier else None
    chosen = None if choice is None else backtest.tested[choice]
    for index, (policy, path) in enumerate(paths.items()):
        row = {"policy": policy, "updates": len(path.updates), "update": path.policy.update}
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
    last = _before_live(replay, [earlier for earlier in backtest.judged if earlier <= period])[-1:]
    only_live = answer == "yes" and not (
        last and _update_now(replay, paths, backtest, *last)[0] == "yes"
    )
    if only_live:
        answer, choice = "unclear", None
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
    return [p for p in periods if not replay.evaluation.is_live(replay.cohort.periods[p].end)]
