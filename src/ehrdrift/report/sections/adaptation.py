"""Would a shift-robust algorithm help?"""

from collections.abc import Iterator, Sequence

import pandas as pd

from ehrdrift.report.arms import arm_name, is_robust, representative, rows_of
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.side_by_side import side_by_side
from ehrdrift.report.words import counted, joined, number, title, when, with_interval

HEADING = "Shift-robust algorithms"
CAPTIONS = {
    "shift": "All models meet the same test patients. A ring marks a period in which the oldest "
    "model is shown to differ from one trained there. Pooled ERM trained on all but the last.",
    "comparison": "To the right is better. Thick lines are 95% intervals, and thin ones hold for "
    "all comparisons at once. The grey lines are the oldest model, and one trained on that "
    "period alone.",
    "sweep": "One seed at each penalty. A marker shows the one chosen on validation rows, before "
    "this period's labels were seen.",
    "risks": "Curves that lie apart mean that the risks moved between periods. In each setting, "
    "the algorithm shown is the one with the lowest validation loss.",
}


def answers(task: TaskResults) -> Iterator[Answer]:
    comparison = task.tables["adaptation"]["comparison"]
    joint = comparison.assign(lower=comparison.joint_lower, upper=comparison.joint_upper)
    robust = joint[is_robust(joint)].dropna(subset="lower")
    helping = robust[robust.lower > 0]
    facts = {
        "period": comparison.period.iloc[0],
        "comparisons": len(robust),
        "helps": helping[["setting", "algorithm", "unlabelled", "metric"]].to_dict("records"),
    }
    margin, sweep = task.study.margins.auroc, task.tables["adaptation"]["sweep"]
    text = _verdict(robust, helping, margin) + _hindsight(sweep, helping, margin)
    text += _bounds(joint) + _skipped(comparison)
    yield Answer("Would a shift-robust algorithm help?", text, facts=facts)


def _verdict(robust: pd.DataFrame, helping: pd.DataFrame, margin: float) -> str:
    if robust.empty:
        return "The data cannot tell: no algorithm could be tested."
    allowing = f"allowing for {counted(len(robust), 'comparison')}"
    against = f"plain training on the earlier periods, in {when(robust.period.iloc[0])}"
    if len(helping):
        ranked = helping.assign(in_auroc=helping.metric == "auroc")
        best = ranked.sort_values(["in_auroc", "estimate"]).iloc[-1]
        own = rows_of(robust, best.algorithm, best.unlabelled)
        gains = joined(f"{with_interval(row)} in {title(row.metric)}" for row in own.itertuples())
        opening = "Yes"
        if len(worse := own[own.upper < 0]):
            opening = f"Only at a cost in {joined(map(title, worse.metric))}"
        elif not (best.in_auroc and best.upper >= margin):
            opening = "Slightly" if best.in_auroc else f"In {title(best.metric)}, yes"
        return f"{opening}: {allowing}, {arm_name(best)} beats {against}, gaining {gains}."
    none = f"at the penalties that validation chose, and {allowing}, none beats {against}"
    most = robust[robust.metric == "auroc"].upper.max()
    if most < margin:
        return f"No: {none}, and none gains over {number(most)} in AUROC."
    limit = "" if pd.isna(most) else f", but a gain of up to {number(most)} in AUROC is possible"
    return f"None is shown to: {none}{limit}."


def _hindsight(sweep: pd.DataFrame, helping: pd.DataFrame, margin: float) -> str:
    auroc = sweep[sweep.metric == "auroc"].dropna(subset="estimate")
    passed_over = auroc[is_robust(auroc) & ~auroc.chosen]
    if passed_over.empty or "auroc" in set(helping.metric):
        return ""
    best = passed_over.loc[passed_over.estimate.idxmax()]
    if (gain := best.estimate - rows_of(auroc, "erm").estimate.item()) < margin:
        return ""
    return (
        f" With hindsight, one seed of {arm_name(best)} gained {number(gain)} at a penalty of "
        f"{best.penalty:g}; as the best of {len(passed_over)} tries, that may be luck."
    )


def _bounds(joint: pd.DataFrame) -> str:
    bounds = joint[(joint.setting == "baseline") & (joint.metric == "auroc")].dropna(subset="lower")
    gaps = [f"{with_interval(row)} for the {arm_name(row)}" for row in bounds.itertuples()]
    return f" For scale, AUROC differs from plain training's by {joined(gaps)}." if gaps else ""


def _skipped(comparison: pd.DataFrame) -> str:
    if rows_of(comparison, "erm").estimate.isna().all():
        return " Its test patients have too few outcomes: lengthen `periods`, or set `target`."
    skipped = comparison[is_robust(comparison)].groupby("unlabelled").estimate.count() == 0
    counts, text = [f"{count:,}" for count in skipped.index[skipped] if count], ""
    if skipped.get(0):
        text += " Generalisation needs two labelled earlier periods, and was not tested."
    return text + (
        f" There are too few rows to take {joined(counts)} unlabelled." if counts else ""
    )


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        tables = task.tables["adaptation"]
        for name, caption in CAPTIONS.items():
            yield from task.picture("adaptation", name, caption)
        yield from _errors(task.name, tables["errors"], representative(tables["sweep"]))
        gains = _named(tables["comparison"]).assign(model="gain over pooled ERM")
        yield from side_by_side(f"Comparison for {task.name}", gains, "name", "Model")
        by_period = _named(tables["metrics"]).rename(columns={"period": "model"})
        yield from side_by_side(f"Every period of {task.name}", by_period, "name", "Model")


def _named(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(name=[arm_name(row) for row in table.itertuples()])


def _errors(task: str, errors: pd.DataFrame, chosen: list[tuple[str, int]]) -> Iterator[Table]:
    arms = [("oldest", 0), ("erm", 0), *chosen, ("in_period", 0)]
    scenes = [own for arm in arms for _, own in rows_of(errors, *arm).groupby("period", sort=False)]
    if scenes:
        yield Table(
            f"False alarms / misses per 100 for {task}",
            ["Threshold", *(f"{arm_name(s.iloc[0])} in {when(s.period.iloc[0])}" for s in scenes)],
            [
                [
                    f"{rows[0].threshold:.0%}",
                    *(f"{r.false_alarms:.1f} / {r.misses:.1f}" for r in rows),
                ]
                for rows in zip(*(scene.itertuples() for scene in scenes), strict=True)
            ],
            note="Per 100 predictions, at the prevalence of the whole study. The reference is the "
            "training window's test patients: what its clinicians would have expected.",
        )
