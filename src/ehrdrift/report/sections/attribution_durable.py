"""Would the model have lasted better on fewer groups?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ehrdrift.report.parts import Answer, Table, TaskResults
from ehrdrift.report.words import joined, number, when, with_interval

QUESTION = "Would it have lasted better without some data?"


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    durable, groups = task.tables["attribution"]["durable"], task.study.groups_of(model)
    if len(groups) == 1:
        return
    if (rows := durable[durable.model == model]).empty:
        text = (
            "The data cannot tell. It takes two periods after the reference with enough outcomes: "
            "one to choose the groups on, and a later one to confirm them."
        )
        yield Answer(QUESTION, text, model, "unclear", {"verdict": None})
        return
    choice, test = rows.itertuples()
    kept = str(test.groups).split("+")
    dropped = [group for group in groups if group not in kept]
    facts = {"verdict": test.verdict, "kept": kept, "dropped": dropped, "chosen_on": choice.period}
    facts |= {name: getattr(test, name) for name in ("period", "estimate", "lower", "upper")}
    text = _sentences(choice, test, dropped)
    if test.verdict != "better":
        text += " The choice cannot see a fault that began later."
    yield Answer(QUESTION, text, model, facts=facts)


def _sentences(choice: Any, test: Any, dropped: list[str]) -> str:
    if not dropped:
        return f"Dropping nothing was best in {when(choice.period)}."
    chosen = f"a model without {joined(dropped)}, chosen on {when(choice.period)},"
    if pd.isna(test.estimate):
        return f"Not confirmed: {chosen} has too few outcomes to be tested in {when(test.period)}."
    lead = {"better": "Yes", "worse": "No", "unconfirmed": "No gain is confirmed"}[test.verdict]
    return (
        f"{lead}: {chosen} had an AUROC of {number(test.value)} in {when(test.period)} against the "
        f"full model's {number(test.full_value)}, a difference of {with_interval(test)}."
    )


def exhibits(task: TaskResults) -> Iterator[Table]:
    for model, rows in task.tables["attribution"]["durable"].groupby("model", sort=False):
        choice, test = rows.itertuples()
        if test.verdict == "keep_all":
            continue
        yield Table(
            f"Keeping only {joined(str(test.groups).split('+'))} for {task.name}, {model}",
            ["AUROC", "These groups", "All groups", "Gain (95% interval)"],
            [
                [f"{stage} {row.period}", number(row.value), number(row.full_value), gain]
                for stage, row, gain in (
                    ("Chosen on", choice, number(choice.estimate)),
                    ("Tested on", test, with_interval(test)),
                )
            ],
            note="Both models learnt from the training window alone. The first row flatters the "
            "subset, which was picked for it; the second played no part in the choice.",
            folded=test.verdict != "better",
        )
