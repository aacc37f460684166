"""Which groups carry the model, and which are to blame for its decay?"""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report.parts import Answer, Exhibit, TaskResults
from ehrdrift.report.sections import (
    attribution_durable,
    attribution_reliance,
    attribution_subgroups,
    attribution_values,
)
from ehrdrift.report.words import (
    HIGHER_IS_BETTER,
    joined,
    number,
    p_value,
    title,
    with_interval,
)

HEADING = "Which data carries the model, and which erodes it"
CAPTIONS = {
    "group": "Each bar is a group's mean contribution over all subsets of the groups, with its 95% "
    "interval. The percentage is its scaled value: its part of the sum of absolute values. A "
    "negative part of the decay means that the group cushions it.",
    "category": "Each bar is the mean value of a category's groups, with its 95% interval. A "
    "positive part of the decay makes the model worse, and a negative one cushions it.",
}


def answers(task: TaskResults) -> Iterator[Answer]:
    shapley, contrasts = (task.tables["attribution"][name] for name in ("shapley", "contrasts"))
    if shapley.empty:
        text = "It cannot be told from given scores. Add a model to train on the groups."
        yield Answer("Which data is to blame?", text)
    for (model, metric), rows in _games(shapley[shapley.level == "group"]):
        initial, decay = (
            rows[rows.quantity == quantity].dropna(subset="estimate")
            for quantity in ("initial", "decay")
        )
        pairs = contrasts.query("model == @model and metric == @metric and subgroup == 'all'")
        within = shapley.query("model == @model and metric == @metric and subgroup != 'all'")
        overall = _blame_answer(model, metric, decay, pairs[pairs.quantity == "decay"])
        yield attribution_subgroups.with_blame(overall, within)
        if metric in HIGHER_IS_BETTER and len(initial):
            carrying = initial[initial.carries].sort_values("estimate", ascending=False)
            facts = {"metric": metric, "carrying": list(carrying.name)}
            question = f"Which data carries its {title(metric)}?"
            yield Answer(question, _carriers(carrying, initial), model, facts=facts)
    for model in shapley.model.unique():
        yield from attribution_durable.answers(task, model)
        yield from attribution_reliance.answers(task, model)


def _blame_answer(model: str, metric: str, decay: pd.DataFrame, pairs: pd.DataFrame) -> Answer:
    question = f"Is any data to blame for a worse {title(metric)}?"
    if decay.empty:
        text = "The data cannot tell. It takes a reference and a later period with enough outcomes."
        return Answer(question, text, model, "unclear", {"metric": metric, "blamed": []})
    blamed = list(_blamed(decay).name)
    text = _blame(decay) + _contrast(pairs)
    if metric != "auroc":
        text += " What a change in the outcome rate would do to any model is charged to no group."
    facts = {"metric": metric, "period": decay.period.iloc[0], "blamed": blamed}
    worse = blamed and decay.total_lower.iloc[0] > 0
    return Answer(question, text, model, "decayed" if worse else "neutral", facts)


def _games(table: pd.DataFrame) -> Iterator[tuple[tuple[str, str], pd.DataFrame]]:
    everyone = table[table.subgroup == "all"]
    for (model, metric), rows in everyone.groupby(["model", "metric"], sort=False):
        yield (str(model), str(metric)), rows


def _blamed(decay: pd.DataFrame) -> pd.DataFrame:
    return decay[decay.blamed].sort_values("estimate", ascending=False)


def _blame(decay: pd.DataFrame) -> str:
    period, worse = decay.period.iloc[0], decay.total_lower.iloc[0] > 0
    if len(decay) == 1:
        return "There is only one group, so there is none to single out."
    if len(blamed := _blamed(decay)):
        parts = joined(f"{row.name} adds {with_interval(row)}" for row in blamed.itertuples())
        rest = decay.estimate.sum() - blamed.estimate.sum()
        others = f"wins back {number(-rest)}" if rest < 0 else f"adds {number(rest)}"
        return (
            f"The blame falls on {joined(blamed.name)}. To the decay by {period}, {parts}; "
            f"the rest of the data {others}."
        ) + ("" if worse else " The groups together are not shown to add to the decay.")
    if worse:
        return (
            f"No group stands out. Together the groups add to the decay by {period}, but no "
            "group's part clearly exceeds its share of the first performance. That fits a general "
            "decline, but does not rule out a fault in one group."
        )
    return f"None is shown to be. No group's part of the change by {period} clearly stands out."


def _contrast(pairs: pd.DataFrame) -> str:
    sentences = []
    for row in pairs[pairs.p_value * len(pairs) < 0.05].itertuples():
        more, less = (row.first, row.second) if row.estimate > 0 else (row.second, row.first)
        sign = "" if row.p_value < 0.001 else "= "
        sentences.append(
            f" The {more} groups have a larger mean part of the decay than the {less} groups "
            f"(p {sign}{p_value(row.p_value)})."
        )
    return "".join(sentences)


def _carriers(carrying: pd.DataFrame, initial: pd.DataFrame) -> str:
    if carrying.empty:
        return "No group is shown to add anything."
    top = joined(f"{row.name} ({number(row.estimate)})" for row in carrying.head(3).itertuples())
    idle = initial.name[~initial.name.isin(carrying.name)]
    lead = "The largest clear gains come" if len(carrying) > 1 else "A gain comes"
    return f"{lead} from {top}." + (f" No gain is shown from {joined(idle)}." if len(idle) else "")


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        for (model, metric), _ in _games(task.tables["attribution"]["shapley"]):
            for level, caption in CAPTIONS.items():
                yield from task.picture("attribution", f"{model}_{metric}_by_{level}", caption)
        yield from attribution_durable.exhibits(task)
        yield from attribution_reliance.exhibits(task)
        yield from attribution_values.exhibits(task)
