"""Repeated predictions, counted by stay."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report import small_cells
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections.consequences import threshold_rule
from ehrdrift.report.words import when

PAIRS = (("caught", "missed"), ("false alert", "quiet"))


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    stays = task.tables["decay"]["stays"]
    counts = _counts(stays[stays.model == model]).dropna()
    if len(counts) > 1:
        rule = threshold_rule(task, model)
        first, last = (_rates(period, row) for period, row in counts.iloc[[0, -1]].iterrows())
        yield Answer("Are cases alerted in time?", f"{rule} {first} {last}", model)


def _rates(period: object, row: pd.Series) -> str:
    caught, false = (row[part] / (row[part] + row[rest]) for part, rest in PAIRS)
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
        counts = _counts(rows)
        yield Table(
            f"Timely counts of stays for {task.name}, {model}",
            ["Period", *(name.capitalize() for name in counts.columns)],
            [
                [str(period), *(small_cells.count(cell, pd.isna(cell)) for cell in row)]
                for period, row in counts.iterrows()
            ],
            note="Counts are means over the refits. A pair is hidden if either rests on fewer "
            f"than {FEWEST_PATIENTS} patients.",
            folded=True,
        )


def _counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Periods by results, without those that are small or would give a small one away."""
    order = {"index": rows.period.unique(), "columns": [name for pair in PAIRS for name in pair]}
    stays, patients = (
        rows.pivot(index="period", columns="result", values=values).reindex(**order)
        for values in ("stays", "patients")
    )
    for pair in map(list, PAIRS):
        few = (patients[pair] > 0) & (patients[pair] < FEWEST_PATIENTS)
        stays.loc[few.any(axis=1), pair] = None
    return stays
