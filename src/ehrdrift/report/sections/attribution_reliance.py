"""What if a feed goes dark, and which groups stand in for one another?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ehrdrift.report.parts import Answer, Table, TaskResults
from ehrdrift.report.words import joined, number, title, with_interval

MOST_NAMED = 3
LOSSES = {"auroc": "Loss", "oe": "Loss, on the log scale"}


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    outages, pairs = (task.tables["attribution"][name] for name in ("outages", "interactions"))
    harmed = outages[(outages.model == model) & (outages.verdict == "decayed")]
    if len(harmed) and len(task.study.groups_of(model)) > 1:
        yield _outage_answer(model, harmed.sort_values("estimate", ascending=False))
    if len(twins := pairs[(pairs.model == model) & pairs.stand_in]):
        yield _overlap_answer(model, twins.sort_values("overlap", ascending=False))


def _outage_answer(model: str, harmed: pd.DataFrame) -> Answer:
    ranking, calibration = (harmed[harmed.metric == metric] for metric in ("auroc", "oe"))
    sentences = [] if len(ranking) else ["No one loss is shown to harm AUROC."]
    for rows, change in ((ranking, "AUROC would fall"), (calibration, "O:E would move")):
        if len(rows):
            named = rows.head(MOST_NAMED if rows is ranking else 1).itertuples()
            levels = joined(f"to {number(row.value)} without {row.group}" for row in named)
            sentences.append(f"{change} from {number(rows.full_value.iloc[0])} {levels}.")
    text = " ".join([*sentences, "Those are the largest losses, with no retraining."])
    facts = {"harms_auroc": list(ranking.group), "harms_oe": list(calibration.group)}
    return Answer("What if a feed goes dark?", text, model, facts=facts)


def _overlap_answer(model: str, twins: pd.DataFrame) -> Answer:
    pairs = [[row.first, row.second] for row in twins.itertuples()]
    named = "; ".join(map(joined, pairs[:MOST_NAMED]))
    more = f"; and {len(pairs) - MOST_NAMED} more" if len(pairs) > MOST_NAMED else ""
    text = (
        f"{'This pair overlaps' if len(pairs) == 1 else 'These pairs overlap'}: {named}{more}. "
        "A model trained on the stronger of the two gets most of what the weaker gives."
    )
    return Answer("Which groups stand in for one another?", text, model, facts={"pairs": pairs})


def exhibits(task: TaskResults) -> Iterator[Table]:
    outages, pairs = (task.tables["attribution"][name] for name in ("outages", "interactions"))
    for model, rows in outages.dropna(subset="estimate").groupby("model", sort=False):
        yield _outages(f"If a feed goes dark for {task.name}, {model}", rows)
    games = pairs.dropna(subset="estimate").groupby(["model", "metric"], sort=False)
    for (model, metric), rows in games:
        yield _interactions(f"Interactions for {task.name}, {model}, {title(metric)}", rows)


def _outages(caption: str, rows: pd.DataFrame) -> Table:
    def cells(row: Any) -> list[str]:
        return [number(row.value), with_interval(row), row.verdict]

    header, intact = ["Feed lost"], ["(none)"]
    for row in rows.drop_duplicates("metric").itertuples():
        header += [title(row.metric), LOSSES[str(row.metric)], "Verdict"]
        intact += [number(row.full_value), "", ""]
    lines = [
        [str(group), *(cell for row in own.itertuples() for cell in cells(row))]
        for group, own in rows.groupby("group", sort=False)
    ]
    note = (
        "The fitted model on the reference, with nothing recorded for one group. Loss and verdict "
        "are those of decay, so positive is worse. The 95% intervals hold for all groups at once."
    )
    return Table(caption, header, [intact, *lines], note)


def _interactions(caption: str, rows: pd.DataFrame) -> Table:
    header = ["Pair", "Interaction (95% interval)"]
    lines = [[f"{row.first} and {row.second}", with_interval(row)] for row in rows.itertuples()]
    note = (
        "How much one group's effect on the reference value changes when the other is present. "
        "Intervals hold for all pairs at once."
    )
    if rows.metric.iloc[0] == "auroc":
        header += ["Overlap of more than half"]
        for line, row in zip(lines, rows.itertuples(), strict=True):
            line.append(f"yes: {number(row.overlap)}" if row.stand_in else "not shown")
        note += (
            " AUROC has diminishing returns, so even unrelated useful groups interact negatively. "
            "The overlap allows for that: it is near 0 for unrelated groups and near 1 for copies."
        )
    return Table(caption, header, lines, note, folded=True)
