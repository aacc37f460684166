"""Repeated predictions, counted by stay."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report import small_cells
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections.consequences import threshold_rule
from ehrdrift.report.words import when
from ehrdrift.stats.rounding import rounded_share

PAIRS = (("caught", "missed"), ("false alert", "quiet"))


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    stays = task.tables["decay"]["stays"]
    counts = _by_period(stays[stays.model == model], "stays")
    if len(counts) > 1:
        rule = threshold_rule(task, model)
        first, last = (_rates(period, row) for period, row in counts.iloc[[0, -1]].iterrows())
        yield Answer("Are cases alerted in time?", f"{rule} {first} {last}", model)


def _rates(period: object, row: pd.Series) -> str:
    totals = {part: row[part] + row[rest] for part, rest in PAIRS}
    caught, false = (rounded_share(row[part] / total, total) for part, total in totals.items())
    return (
        f"In {when(period)}, {caught:.0%} of cases were alerted before their onset, and "
        f"{false:.0%} of other stays had a false alert."
    )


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
