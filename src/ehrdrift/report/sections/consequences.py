"""What lies behind a decay, whom it falls on, and what it means for patients."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ehrdrift.report.headline import headline
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.side_by_side import side_by_side
from ehrdrift.report.words import joined, number, when, with_interval


def answers(task: TaskResults, model: str) -> Iterator[Answer]:
    tables = {n: t[t.model == model] for n, t in task.tables["decay"].items() if "model" in t}
    judged = tables["verdicts"].dropna(subset="estimate")
    everyone = judged[judged.subgroup == "all"]
    first_metric = everyone[everyone.metric.isin(everyone.metric.head(1))]
    latest = everyone[everyone.period == (headline(first_metric).period if len(everyone) else None)]
    decayed = latest[latest.verdict == "decayed"]
    if text := _split(tables["case_mix"], decayed) + _unlabelled(tables["case_mix"]):
        yield Answer("Case mix, or a broken model?", text.strip(), model)
    errors = tables["errors"].dropna(subset="lower")
    if len(errors := errors[errors.period.isin(decayed.period)]) == 2:
        extra = {row.error: row.estimate for row in errors.itertuples()}
        text = f"{_errors(errors)} {threshold_rule(task, model, fixed=True)}"
        yield Answer("What does that mean for patients?", text, model, facts={"extra": extra})
    if len(subgroups := judged[(judged.subgroup != "all") & judged.period.isin(latest.period)]):
        yield _bearers(subgroups, model)


def threshold_rule(task: TaskResults, model: str, fixed: bool = False) -> str:
    setting, own = task.study.threshold, task.study.models[model].threshold
    if own is not None:
        return f"Alerts begin at a score of {own:g}."
    if setting.risk:
        return f"Alerts begin at a risk of {setting.risk:g}."
    if setting.per_period and not fixed:
        return f"Each period's threshold is set afterwards, to catch {setting.sensitivity:.0%}."
    return f"The threshold was fixed in training, to catch {setting.sensitivity:.0%}."


def _split(case_mix: pd.DataFrame, decayed: pd.DataFrame) -> str:
    parts = case_mix[case_mix.period.isin(decayed[decayed.metric == "auroc"].period)]
    if parts.lower.count() < 2:
        return ""
    spread, model = parts.itertuples()
    if spread.estimate < 0:
        return (
            f"The model is at fault, by {with_interval(model)} in AUROC. Its predicted risks lie "
            "no closer together than before, so patients being more alike does not explain it."
        )
    return (
        f"Of the decay in AUROC, {with_interval(spread)} follows from the predicted risks lying "
        "closer together, as they do when patients are more alike or an input is lost. The other "
        f"{with_interval(model)} is the model being wrong."
    )


def _unlabelled(case_mix: pd.DataFrame) -> str:
    spread, model = (case_mix[case_mix.part == part].tail(1) for part in ("case mix", "model"))
    if not spread.lower.count() or model.estimate.count():
        return ""
    [row] = spread.itertuples()
    suggest = f"suggest a decay in AUROC of {with_interval(row)}"
    if row.upper < 0:
        suggest = "have spread apart, as they do with more varied patients or a corrupted input"
    return (
        f" Too few outcomes are known in {when(row.period)}, but its predicted risks {suggest}. "
        "That is an estimate, which cannot see a changed relation to the outcome."
    )


def _errors(errors: pd.DataFrame) -> str:
    def extra(row: Any) -> str:
        sign = 1 if row.estimate >= 0 else -1
        low, high = sorted([sign * row.lower, sign * row.upper])
        span = f"{low:z.0f} to {high:z.0f}".replace("-", "\N{MINUS SIGN}")
        return f"{abs(row.estimate):.0f} {'more' if sign > 0 else 'fewer'} {row.error} ({span})"

    return (
        f"For every 1,000 stays in {when(errors.period.iloc[0])}, there were "
        f"{joined(map(extra, errors.itertuples()))} than if it had kept its first performance."
    )


def _bearers(subgroups: pd.DataFrame, model: str) -> Answer:
    sentences, decayed = [], subgroups[subgroups.verdict == "decayed"]
    for metric, rows in decayed.groupby("metric", sort=False):
        what = (
            "Calibration" if metric == "oe" else "Discrimination" + " by stay" * (metric != "auroc")
        )
        names = (
            f"{row.subgroup} (from {number(row.reference_value)} to {number(row.value)})"
            for row in rows.itertuples()
        )
        worse = rows[rows.excess_lower > 0].subgroup
        more = (
            f"more than overall for {joined(worse)}"
            if len(worse)
            else "for none clearly more than overall"
        )
        sentences.append(f"{what} is decayed for {joined(names)}, and {more}.")
    allowing = f"in {when(subgroups.period.iloc[0])}, allowing for all subgroups and periods"
    text = (
        f"{' '.join(sentences)} That is {allowing}."
        if sentences
        else f"No subgroup is shown to be decayed {allowing}."
    )
    facts = {
        "decayed": list(decayed.subgroup.unique()),
        "worse_than_overall": list(decayed[decayed.excess_lower > 0].subgroup.unique()),
    }
    return Answer("Who bears the decay?", text, model, "decayed" if sentences else "neutral", facts)


def exhibits(task: TaskResults) -> Iterator[Exhibit]:
    tables = task.tables["decay"]
    parts = tables["case_mix"].rename(columns={"part": "metric"})
    yield from side_by_side(
        f"Parts of the decay in AUROC for {task.name}", parts, "period", "Period"
    )
    for model in tables["models"].model:
        yield from task.picture(
            "decay",
            f"{model}_bedside",
            "Left: on the diagonal, predicted risks come true. Right: acting on the model pays at "
            "a threshold only where its curve is above zero and above that of acting on all.",
        )
        errors = tables["errors"].query("model == @model").dropna(subset="lower")
        if len(errors):
            yield Table(
                f"Extra errors per 1,000 stays for {task.name}, {model}",
                ["Period", "Error", "Beyond the first performance"],
                [
                    [row.period, row.error, with_interval(row, digits=0)]
                    for row in errors.itertuples()
                ],
                note=threshold_rule(task, model, fixed=True),
                folded=True,
            )
