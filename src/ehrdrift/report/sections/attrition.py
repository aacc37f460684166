"""Who was left out, and who is in each period."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report import small_cells
from ehrdrift.report.parts import Exhibit, Table, TaskResults
from ehrdrift.report.small_cells import count, is_small

HEADING = "Attrition and periods"


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        yield _attrition(task.name, task.attrition)
        yield _periods(task.name, task.tables["description"]["periods"])
    if len(rows := tasks[0].tables["description"]["rows"]):
        counts = map(count, rows["rows"], rows.patients)
        yield Table(
            "What became of each row of the export",
            ["Table", "Kept, or why not", "Rows"],
            list(zip(rows.source, rows.left_out.fillna("kept"), counts, strict=True)),
            note=small_cells.NOTE,
            folded=True,
            prose=True,
        )


def _attrition(task: str, steps: pd.DataFrame) -> Table:
    rows = zip(
        steps.step,
        ["", *map(count, -steps.samples.diff()[1:], steps.patients_affected[1:])],
        map(count, steps.samples, steps.patients),
        map(count, steps.patients, steps.patients),
        strict=True,
    )
    header = ["Step", "Left out", "Samples left", "Patients left"]
    return Table(f"Attrition of {task}", header, list(rows), small_cells.NOTE)


def _periods(task: str, periods: pd.DataFrame) -> Table:
    rows = [
        [
            row.period + " (training)" * row.training,
            count(row.samples, row.patients),
            count(row.labelled, row.labelled_patients),
            count(row.positives, row.positive_patients, row.labelled),
            "" if row.training else count(row.returning_patients, row.returning_patients),
        ]
        for _, row in periods[~is_small(periods.patients)].iterrows()
    ]
    return Table(
        f"Periods of {task}",
        ["Period", "Samples", "Labelled", "Outcomes", "Patients seen in training"],
        rows,
        note=f"{small_cells.NOTE} A period that small is left out.",
        folded=len(periods) > 15,
    )
