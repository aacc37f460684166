"""Which way of updating to adopt, and whether to update now."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults, Tone
from ehrdrift.report.side_by_side import side_by_side
from ehrdrift.report.words import counted, title, when, with_interval

HEADING = "Retraining, back-tested"
NOW, POLICY = "Should the model be updated now?", "Would retraining have helped?"
TONES: dict[str, Tone] = {"yes": "decayed", "no": "stable", "unclear": "unclear"}
NOUNS = {"refit": "refit", "recalibrate": "recalibration", "fine_tune": "fine-tuning"}


def answers(task: TaskResults) -> Iterator[Answer]:
    tables = task.tables["retraining"]
    for model, rows in tables["policies"].groupby("model", sort=False):
        now, sources = (tables[name][tables[name].model == model] for name in ("now", "sources"))
        if len(now):
            policy = next(iter(now.policy.dropna()), None)
            facts = {"update_now": now.answer.iloc[0], "policy": policy}
            yield Answer(NOW, _now(now), model, TONES[now.answer.iloc[0]], facts)
        chosen = next(iter(rows[rows.recommended].policy), None)
        trained = rows[(rows["update"] != "recalibrate") & (rows.updates > 0)].estimate.count() > 0
        text = _policy(rows, chosen, trained) + _sources(sources)
        facts = {"recommended": chosen, "refit_tested": bool(trained)}
        yield Answer(POLICY, text, model, facts=facts)


def _gains(rows: pd.DataFrame) -> str:
    return " and ".join(
        f"{with_interval(row)} in {'log ' * (row.metric == 'oe')}{title(row.metric)}"
        for row in rows[rows.metric.isin(["auroc", "oe"])].dropna(subset="estimate").itertuples()
    )


def _now(rows: pd.DataFrame) -> str:
    first, period = rows.iloc[0], when(rows.period.iloc[0])
    if first.only_live:
        return (
            f"The data cannot tell. The model looks worse in {period}, but only since clinicians "
            "began to act on it. If they prevent outcomes, an update would unlearn those patients."
        )
    if pd.notna(first.policy):
        return (
            f"Yes. In {period}, the policy {first.policy} would have gained {_gains(rows)} "
            "over the first model."
        )
    return {
        "yes": f"Yes: the first model is decayed in {period}. No update is yet shown to "
        "repair that, so test one before relying on it.",
        "no": f"No. The first model is stable in {period}, and no update is shown to "
        "gain enough to matter there.",
        "unclear": f"The data cannot tell. In {period} the first model is not shown to be "
        "decayed, nor any update to matter, but one or both cannot be ruled out.",
    }[first.answer]


def _policy(rows: pd.DataFrame, chosen: str | None, trained: bool) -> str:
    updating = rows[rows.updates > 0].dropna(subset="estimate")
    if (rows.policy == "never").all():
        return "It was not tested: the study names no policy that can update this model."
    if rows.only_live.any():
        return (
            "No policy can be recommended. Updating is shown to gain only since clinicians began "
            "to act on the model, and would unlearn any outcomes that they prevent."
        )
    if chosen == "never" and not trained:
        return (
            "Refitting was not tested. Recalibrating, which cannot restore discrimination, would "
            "not have helped by enough to matter."
        )
    if chosen == "never":
        return (
            "No, or not by enough to matter: on average over the periods since training, never "
            "updating is within the margins of the best policy."
        )
    if updating.empty:
        return "It cannot be tested: no policy made an update before a period with enough outcomes."
    if chosen is None:
        best = updating.loc[updating[updating.metric == "auroc"].estimate.idxmax()].policy
        return (
            "No policy can be recommended: none is shown to be both useful and close to the best "
            f"in discrimination and calibration. The largest mean gain in AUROC is that of {best}: "
            f"{_gains(rows[rows.policy == best])}."
        )
    own = rows[rows.policy == chosen]
    updates = counted(own.updates.iloc[0], NOUNS[own["update"].iloc[0]])
    return (
        f"Yes. The cheapest policy that is shown to be close to the best is {chosen} ({updates}). "
        f"On average over the periods since training it gains {_gains(own)} over never updating."
    )


def _sources(sources: pd.DataFrame) -> str:
    parts = sources[sources.metric == "auroc"].dropna(subset="estimate")
    if len(parts) < 2 or not (parts.lower > 0).any():
        return ""
    newer, more = map(with_interval, parts.itertuples())
    return (
        f" Refitting on everything gains {newer} in AUROC from newer rows, and {more} from having "
        "more of them."
    )


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        for model, rows in task.tables["retraining"]["policies"].groupby("model", sort=False):
            yield from task.picture(
                "retraining",
                f"{model}_policies",
                "Each line is one way of updating. On all but never, a marker is an update: it "
                "uses only the labels known when its period began, and is tested on that period. "
                "Higher AUROC is better, and O:E nearer 1. The band is the 95% interval of never "
                "updating.",
            )
            updating = rows[(rows.policy != "never") & rows.metric.isin(["auroc", "oe"])]
            if updating.estimate.notna().any():
                yield Table(
                    f"Mean gain over never updating for {task.name}, {model}",
                    ["Policy", "Updates", *map(title, updating.metric.unique())],
                    [
                        [policy, str(own.updates.iloc[0]), *map(with_interval, own.itertuples())]
                        for policy, own in updating.groupby("policy", sort=False)
                    ],
                    note="Positive is better. The gain in O:E is the fall in its absolute log. "
                    "Intervals hold for all policies at once.",
                )
            yield from task.picture(
                "retraining",
                f"{model}_matrix",
                "Along a row, one model ages. Down a column, newer models meet the same patients. "
                "Each knows only the labels that had come in when it was fitted.",
            )
        yield from task.picture(
            "retraining",
            "roc",
            "Each curve is a refit on all that was known after the period named, on the same "
            "patients. Nearer the top left corner is better.",
        )
        yield from side_by_side(
            f"Where the gain of refitting on everything comes from, for {task.name}",
            task.tables["retraining"]["sources"],
            "source",
            "Source",
        )
        yield from _window_tables(task.name, task.tables["retraining"]["windows"])


def _window_tables(task: str, windows: pd.DataFrame) -> Iterator[Table]:
    for period, rows in windows.groupby("period", sort=False):
        if rows.trained_through.nunique() > 1:
            tested = "its held-out training rows" if period == "reference" else period
            yield from side_by_side(
                f"Each refit for {task}, in {tested}", rows, "trained_through", "Fitted after"
            )
