"""Repeated predictions, counted by stay."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report import small_cells
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections.consequences import threshold_rule
from ehrdrift.report.words import when
from ehrdrift.stats.rounding import BASE, FEWEST_FOR_A_RATE, rounded, rounded_share

PAIRS = (("caught", "missed"), ("false alert", "quiet"))


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    stays = task.tables["decay"]["stays"]
    counts = _by_period(stays[stays.model == model], "stays")
    if len(counts) > 1:
        rule = threshold_rule(task, model)
        first, last = (_rates(period, row) for period, row in counts.iloc[[0, -1]].iterrows())
        yield Answer("Are cases alerted in time?", f"{rule} {first} {last}", model)


def _rates(period: object, row: pd.Series) -> str:
    caught, false = (_share(row[part], row[part] + row[rest]) for part, rest in PAIRS)
    return (
        f"In {when(period)}, {caught} of cases were alerted before their onset, and "
        f"{false} of other stays had a false alert."
    )


def _share(part: float, total: float) -> str:
    if (shown := rounded(total, BASE)) >= FEWEST_FOR_A_RATE:
        return f"{rounded_share(part / total, total):.0%}"
    # Every share that rounds to the same two counts.
    middle, half = rounded(part, BASE), BASE / 2
    least, most = max(middle - half, 0) / (shown + half), min((middle + half) / (shown - half), 1)
    return f"between {least:.0%} and {most:.0%}"


def exhibits(task: TaskResults) -> Iterator[Exhibit]:
    yield from task.picture(
        "decay",
        "timely_roc",
        "Nearer the top left corner is better. Each stay counts once, with its highest score "
        "before the onset. A late alert is a miss.",
    )
    for model, rows in task.tables["decay"]["stays"].groupby("model", sort=False):
        counts, patients = _by_period(rows, "stays"), _by_period(rows, "patients")
        yield Table(
            f"Timely counts of stays for {task.name}, {model}",
            ["Period", *(name.capitalize() for name in counts.columns)],
            [
                [period, *map(small_cells.count, counts.loc[period], patients.loc[period])]
                for period in counts.index
            ],
            note=f"These are means over the refits. {small_cells.NOTE}",
            folded=True,
        )


def _by_period(rows: pd.DataFrame, values: str) -> pd.DataFrame:
    order = {"index": rows.period.unique(), "columns": [name for pair in PAIRS for name in pair]}
    return rows.pivot(index="period", columns="result", values=values).reindex(**order)
