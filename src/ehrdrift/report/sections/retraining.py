"""What would retraining have bought?"""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.words import counted, title, with_interval

HEADING = "Retraining, back-tested"
QUESTION = "Would retraining have helped?"
POLICIES = {"cumulative": "Refitting on all known labels each period"}


def answers(task: TaskResults) -> Iterator[Answer]:
    policies = task.tables["retraining"]["policies"]
    if policies.empty:
        yield Answer(QUESTION, "It cannot be tested: given scores cannot be retrained here.")
    for model, rows in policies.groupby("model", sort=False):
        chosen = next(iter(rows[rows.recommended].policy), None)
        updating = rows[rows.updates > 0].dropna(subset="estimate")
        if (rows.policy == "never").all():
            text = "It was not tested: the study names no policy that updates the model."
        elif updating.empty:
            text = "It cannot be tested: no period with enough outcomes follows an update."
        else:
            opening = {None: "The data cannot tell.", "never": "No, or not by enough to matter."}
            text = " ".join([opening.get(chosen, "Yes."), *_gains(updating)])
            if chosen == "never":
                last = task.tables["retraining"]["steps"].period.iloc[-1]
                text += f" No update has yet had the chance to learn from {last}."
        yield Answer(QUESTION, text, str(model), facts={"recommended": chosen})


def _gains(updating: pd.DataFrame) -> Iterator[str]:
    for policy, rows in updating.groupby("policy", sort=False):
        gains = " and ".join(
            f"{with_interval(row)} in {'log ' * (row.metric == 'oe')}{title(row.metric)}"
            for row in rows[rows.metric.isin(["auroc", "oe"])].itertuples()
        )
        updates = counted(rows.updates.iloc[0], "update")
        yield (
            f"{POLICIES[str(policy)]} ({updates}) gains {gains} over never updating, on average "
            "across the periods since training."
        )


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        for model, rows in task.tables["retraining"]["policies"].groupby("model", sort=False):
            yield from task.picture(
                "retraining",
                f"{model}_policies",
                "Each update uses only the labels known when its period began, and is tested on "
                "that period. The gap between the lines is what updating buys.",
            )
            updating = rows[rows.policy != "never"]
            if updating.estimate.notna().any():
                yield Table(
                    f"Mean gain over never updating for {task.name}, {model}",
                    ["Metric", *updating.policy.unique()],
                    [
                        [title(metric), *map(with_interval, own.itertuples())]
                        for metric, own in updating.groupby("metric", sort=False)
                    ],
                    note="Positive is better. The gain in O:E is the fall in its absolute log.",
                )
