"""Each refit on everything, by the end of its training window, tested on the periods after it."""

from collections.abc import Iterator
from typing import Any

from ehrdrift.analyses.counted import Counted, roc_rows
from ehrdrift.analyses.measuring import level_columns, measure
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.analyses.retraining.backtest import Backtest
from ehrdrift.analyses.retraining.deployed import Deployed
from ehrdrift.analyses.retraining.plan import EVERYTHING
from ehrdrift.analyses.retraining.replay import Replay

Row = dict[str, Any]


def matrix_rows(replay: Replay) -> Iterator[Row]:
    cohort, point = replay.cohort, replay.evaluation.model_copy(update={"bootstraps": 0})
    for window, model in _models(replay):
        for period in range(model.since, len(cohort.periods)):
            found = measure(cohort, model.predictions, cohort.in_period(period), ["auroc"], point)
            estimate = float(found.metrics["auroc"][0].estimate)
            tested = {"period": cohort.periods[period].label, "metric": "auroc"}
            yield window | tested | {"estimate": estimate}


def window_rows(replay: Replay, backtest: Backtest) -> Iterator[Row]:
    """In each model's own held-out rows, and in the latest judged period."""
    cohort = replay.cohort
    for window, model in _models(replay):
        tested = {REFERENCE: model.predictions.basis}
        if (period := backtest.latest) is not None and period >= model.since:
            tested[cohort.periods[period].label] = cohort.in_period(period)
        for label, rows in tested.items():
            for name, level in model.measured(rows, replay.evaluation.metrics).items():
                yield window | {"period": label, "metric": name} | level_columns(name, level)


def curve_rows(replay: Replay, backtest: Backtest) -> Iterator[Row]:
    cohort, period = replay.cohort, backtest.latest
    for window, model in _models(replay):
        if period is not None and period >= model.since:
            refits = Counted.by_refit(cohort, model.predictions, cohort.in_period(period), False)
            tested = window | {"period": cohort.periods[period].label}
            yield from (tested | row for row in roc_rows(refits))


def _models(replay: Replay) -> Iterator[tuple[Row, Deployed]]:
    refitted = replay.updates(EVERYTHING).values() if EVERYTHING in replay.batches else ()
    for model in (replay.first, *refitted):
        last = replay.cohort.periods[model.since - 1]
        by_first_day = last.label == last.start.isoformat()
        yield {"trained_through": last.last_day.isoformat() if by_first_day else last.label}, model
