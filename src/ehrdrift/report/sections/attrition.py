"""Who was left out, and who is in each period."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report import small_cells
from ehrdrift.report.parts import Exhibit, Table, TaskResults
from ehrdrift.report.small_cells import count, hidden_parts, is_small

HEADING = "Attrition and periods"


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        yield _attrition(task.name, task.attrition)
        yield _periods(task.name, task.tables["description"]["periods"])
    if len(rows := tasks[0].tables["description"]["rows"]):
        counts = map(count, rows["rows"], is_small(rows.patients))
        yield Table(
            "What became of each row of the export",
            ["Table", "Kept, or why not", "Rows"],
            list(zip(rows.source, rows.left_out.fillna("kept"), counts, strict=True)),
            note=small_cells.NOTE,
            folded=True,
            prose=True,
        )


def _attrition(task: str, steps: pd.DataFrame) -> Table:
    small_step = is_small(steps.patients_affected)
    # If few are left, a step's size and the total before it would tell how few.
    hidden_step = small_step | is_small(steps.patients)
    lost_patients = -steps.patients.diff().fillna(0)

    # A small step shows in the totals on either side of it, so all those before it are hidden.
    def gives_away(small: pd.Series) -> pd.Series:
        return small[::-1].cummax()[::-1].shift(-1, fill_value=False) | is_small(steps.patients)

    rows = zip(
        steps.step,
        ["", *map(count, -steps.samples.diff()[1:], hidden_step[1:])],
        map(_total, steps.samples, gives_away(small_step)),
        map(_total, steps.patients, gives_away(is_small(lost_patients))),
        strict=True,
    )
    header = ["Step", "Left out", "Samples left", "Patients left"]
    hides = hidden_step.any() or is_small(lost_patients).any()
    return Table(f"Attrition of {task}", header, list(rows), small_cells.NOTE if hides else "")


def _total(value: int, hidden: bool) -> str:
    """A large total that would give a small step away can still be shown roughly."""
    return f"about {round(value, -2):,}" if hidden and value >= 1000 else count(value, hidden)


def _periods(task: str, periods: pd.DataFrame) -> Table:
    few = hidden_parts(periods.patients)
    unlabelled = few | hidden_parts(periods.unlabelled_patients)
    unlabelled |= hidden_parts(periods.labelled_patients)
    outcomes = unlabelled | hidden_parts(periods.positive_patients)
    outcomes |= hidden_parts(periods.negative_patients)
    rows = zip(
        periods.period + periods.training.map({True: " (training)", False: ""}),
        map(count, periods.samples, few),
        map(count, periods.labelled, unlabelled),
        map(count, periods.positives, outcomes, periods.labelled),
        map(count, periods.returning_patients, few | is_small(periods.returning_patients)),
        strict=True,
    )
    return Table(
        f"Periods of {task}",
        ["Period", "Samples", "Labelled", "Outcomes", "Patients seen in training"],
        [row for row, hidden in zip(rows, is_small(periods.patients), strict=True) if not hidden],
        note=f"{small_cells.NOTE} So is a period that small.",
        folded=len(periods) > 15,
    )
