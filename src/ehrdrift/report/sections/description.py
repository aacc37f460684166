"""The cohorts and their features: the paper's Tables 1 and 2."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report import small_cells
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections.breakdown import breakdown_tables
from ehrdrift.report.small_cells import count, is_small, printed
from ehrdrift.report.words import joined

HEADING = "Cohorts and features"
MOST_LEVELS = 12


def answers(task: TaskResults) -> Iterator[Answer]:
    tables = task.tables["description"]
    periods, everyone = tables["periods"], tables["characteristics"].iloc[0]
    if everyone.patients < FEWEST_PATIENTS:
        yield Answer("On what data?", f"Fewer than {FEWEST_PATIENTS} patients.")
        return
    facts = {"samples": printed(everyone.samples), "patients": printed(everyone.patients)}
    whose = f" from about {facts['patients']:,} patients"
    if everyone.samples == everyone.patients:  # also where the data has no patient ids
        whose = ", each counted as one patient"
    text = f"About {facts['samples']:,} samples{whose}, {_span(periods)}."
    training = periods[periods.training].dropna(subset="labels_known")
    if len(task.tables) > 1 and len(training):
        deployable = max(training.labels_known.max(), periods[~periods.training].first_day.min())
        facts["deployable_from"] = deployable
        text += (
            f" The training window is {_span(periods[periods.training])}; with all its labels "
            f"known, a model could have been deployed from {deployable}."
        )
    if periods.shifted.any():
        text += " The dates were shifted into the future, so these periods are not calendar time."
    if absent := [
        group for group, gone in tables["groups"][["group", "absent"]].to_numpy() if gone
    ]:
        text += f" The export has no tables for {joined(absent)}, which the study leaves out."
    groups = _present(tables["groups"])
    if empty := list(groups[groups.samples == 0].group):
        text += f" No sample has any value in {joined(empty)}, which therefore cannot add anything."
    scarce = is_small(groups.patients) | groups.samples.between(1, everyone.samples / 100)
    if scarce.any():
        text += (
            f" Hardly any sample has a value in {joined(groups[scarce].group)} by its prediction "
            "time, so that adds next to nothing."
        )
    if untimed := list(tables["groups"].query("untimed > 0").group):
        text += f" Some events of {joined(untimed)} have no time, and were ignored."
    yield Answer("On what data?", text, facts=facts)


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    names = [task.name for task in tasks]
    cells = [_characteristics(task.tables["description"]["characteristics"]) for task in tasks]
    labels = dict.fromkeys(label for column in cells for label in column)
    yield Table(
        "Table 1. Who is in each cohort",
        ["", *names],
        [[label, *(column.get(label, "") for column in cells)] for label in labels],
        note=f"Counts and shares are of samples. {small_cells.NOTE} A value that so few hold "
        f"is left out, as is any beyond the {MOST_LEVELS} commonest.",
    )
    for task in tasks:
        yield from breakdown_tables(task.name, task.tables["description"]["breakdown"])
    groups = [_present(task.tables["description"]["groups"]) for task in tasks]
    if len(groups[0]):
        yield Table(
            "Table 2. Features in each group",
            ["Group", "Category", *names],
            list(
                zip(
                    [*groups[0].group, "Total"],
                    [*groups[0].category.fillna(""), ""],
                    *map(_feature_counts, groups),
                    strict=True,
                )
            ),
            note="The codes or columns seen in the cohort and, in brackets, the model inputs "
            "that they expand to, in each step of a sequence. A model uses only those seen in "
            "its training rows.",
        )
    commonest = tasks[0].tables["description"]["commonest"]
    if len(shown := commonest[commonest.patients >= FEWEST_PATIENTS]):
        yield Table(
            f"The commonest features of {tasks[0].name}",
            ["Group", "Features"],
            [
                [group, "; ".join(rows.name.unique())]
                for group, rows in shown.groupby("group", sort=False)
            ],
            prose=True,
        )


def _present(groups: pd.DataFrame) -> pd.DataFrame:
    return groups[~groups.absent.astype(bool)]


def _span(periods: pd.DataFrame) -> str:
    first, last = periods.period.iloc[[0, -1]]
    if last == periods.first_day.iloc[-1]:  # labelled by its first day
        last = periods.last_day.iloc[-1]
    return first if first == last else f"{first} to {last}"


def _characteristics(table: pd.DataFrame) -> dict[str, str]:
    everyone = table.iloc[0]
    cells = {
        name.capitalize(): count(everyone[name], everyone.patients)
        for name in ("samples", "patients")
    }
    for name, rows in table.iloc[1:].groupby("characteristic", sort=False):
        commonest = rows[rows.patients >= FEWEST_PATIENTS].nlargest(MOST_LEVELS, "samples")
        for _, row in commonest.sort_index().iterrows():
            if pd.notna(row["mean"]):
                cells[f"{name}, mean (SD)"] = f"{row['mean']:.1f} ({row.sd:.1f})"
            else:
                cells[f"{name}: {row.level}"] = count(row.samples, row.patients, everyone.samples)
    return cells


def _feature_counts(groups: pd.DataFrame) -> list[str]:
    sizes = groups[["features", "columns"]]
    return [f"{codes:,} ({inputs:,})" for codes, inputs in [*sizes.to_numpy(), sizes.sum()]]
