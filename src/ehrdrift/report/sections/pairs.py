"""Which model ranks patients better?"""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report.parts import Answer, Exhibit, TaskResults
from ehrdrift.report.side_by_side import side_by_side
from ehrdrift.report.words import joined, title, when, with_interval


def answers(task: TaskResults) -> Iterator[Answer]:
    pairs = task.tables["decay"]["pairs"].dropna(subset="lower")
    if pairs.empty:
        return
    order = list(task.tables["decay"]["pairs"].period.unique())
    last = pairs.sort_values("period", key=lambda own: own.map(order.index), kind="stable").iloc[-1]
    pairs = pairs[(pairs.metric == last.metric) & (pairs.period == last.period)]
    swapped = {"first": "second", "second": "first", "lower": "upper", "upper": "lower"}
    reverse = pairs.rename(columns=swapped)
    reverse[["estimate", "lower", "upper"]] *= -1
    both = pd.concat([pairs, reverse])
    best = both.groupby("first").estimate.min().idxmax()
    own = both[both["first"] == best]
    leads = joined(f"{row.second} by {with_interval(row)}" for row in own.itertuples())
    beaten = list(own[own.lower > 0].second)
    shown = f"Its lead over {joined(beaten)} is clear." if beaten else "No lead is clear."
    yield Answer(
        "Which model ranks better?",
        f"In {when(last.period)}, on the samples that both scored, the {title(last.metric)} of "
        f"{best} exceeds that of {leads}. {shown}",
        facts={"period": last.period, "metric": last.metric, "best": best, "beats": beaten},
    )


def exhibits(task: TaskResults) -> Iterator[Exhibit]:
    pairs = task.tables["decay"]["pairs"]
    if len(pairs):
        rows = pairs.assign(
            name=pairs["first"] + " \N{MINUS SIGN} " + pairs.second, model=pairs.period
        )
        yield from side_by_side(
            f"Differences between the models of {task.name}", rows, "name", "Pair"
        )
