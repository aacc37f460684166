"""Has the model decayed?"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.headline import headline
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections import consequences, pairs, timely
from ehrdrift.report.side_by_side import side_by_side
from ehrdrift.report.small_cells import printed
from ehrdrift.report.words import counted, joined, number, title, when, with_interval

HEADING = "Decay over time"
POOR_RATIO, CHANCE = 1.5, 0.55
QUESTIONS = {
    "auroc": "Has discrimination decayed?",
    "timely_auroc": "Has it decayed by stay?",
    "oe": "Has calibration decayed?",
}


def answers(task: TaskResults) -> Iterator[Answer]:
    verdicts, models = (task.tables["decay"][name] for name in ("verdicts", "models"))
    for _, model in models.iterrows():
        for metric, question in QUESTIONS.items():
            rows = verdicts[(verdicts.model == model.model) & (verdicts.metric == metric)]
            if rows.empty and metric == "timely_auroc":
                continue
            judged = rows[rows.subgroup == "all"].dropna(subset="estimate")
            if judged.empty:
                facts = {"metric": metric, "verdict": "unclear"}
                text = _why_unjudged(metric, model, rows)
                yield Answer(question, text, model.model, "unclear", facts)
                continue
            latest = headline(judged)
            facts = latest.drop(["model", "subgroup", "data"], errors="ignore").dropna().to_dict()
            facts["decayed_in"] = list(judged[judged.verdict == "decayed"].period)
            facts["unjudged_after"] = _unjudged_after(rows, judged)
            text = _latest(latest) + _history(judged) + _caveats(rows, judged, latest)
            if latest.live and latest.verdict != "stable":
                text += (
                    f" Clinicians have acted on a model since {task.study.live_from}, and outcomes "
                    "that they prevent look like decay."
                )
            if metric == "oe" and model.scale == "mapped":
                text += (
                    " The scores are not probabilities: the training window mapped them to risks."
                )
            if former := task.study.tasks[task.name].formerly:
                facts["label_changed"] = former.changed_on
                text += f" The label's definition changed on {former.changed_on}."
            yield Answer(question, text, model.model, latest.verdict, facts)
        yield from timely.answers(task, model.model)
        yield from consequences.answers(task, model.model)
        if model.unscored or model.reference_unscored:
            yield Answer("Who was not scored?", _unscored(model), model.model)
    yield from pairs.answers(task)


def _unscored(model: Any) -> str:
    def samples(count: int, patients: int, where: str) -> str:
        few = patients < FEWEST_PATIENTS
        return f"a few samples {where}" if few else f"about {printed(count):,} samples {where}"

    places = {
        "in the reference": (model.reference_unscored, model.reference_unscored_patients),
        "in later periods": (model.unscored, model.unscored_patients),
    }
    gaps = joined(samples(*counts, where) for where, counts in places.items() if counts[0])
    text = f"There is no score for {gaps}."
    if model.never_scored >= FEWEST_PATIENTS:
        text += f" About {printed(model.never_scored):,} later patients never had one."
    return f"{text} They are left out."


def _why_unjudged(metric: str, model: Any, rows: pd.DataFrame) -> str:
    if rows.empty:
        return "It cannot be judged: no period follows the reference."
    if metric == "oe" and model.scale == "rank":
        return "It cannot be judged: the scores are not risks, and could not be mapped to any."
    return (
        "The data cannot tell. A verdict needs a reference and a later period that each have "
        f"{FEWEST_PATIENTS} scored patients with the outcome and {FEWEST_PATIENTS} without."
    )


def _latest(row: Any) -> str:
    opening = {
        "decayed": "Yes.",
        "stable": "Not by enough to matter.",
        "unclear": "The data cannot tell.",
    }[row.verdict]
    levels = (
        f"{title(row.metric)} was {number(row.reference_value)} in the reference and "
        f"{number(row.value)} in {when(row.period)}"
    )
    if row.metric == "oe":
        limit = " O:E checks only the total: each patient's risk may still be off."
        if not 1 / POOR_RATIO < row.value < POOR_RATIO:
            limit = " That is no worse than at first, but the risks are far off."
        return f"{opening} {levels}, when {missed_by(row.value)}." + limit * (
            row.verdict == "stable"
        )
    text = f"{opening} {levels}: a decay of {with_interval(row)}."
    if row.reference_value < CHANCE:
        text += " But it was little better than chance to begin with."
    return text


def missed_by(ratio: float) -> str:
    if abs(ratio - 1) < 0.01:
        return "about as many outcomes happened as predicted"
    if ratio >= 2:
        return f"{ratio:,.1f} times as many outcomes happened as predicted"
    side = "more" if ratio > 1 else "fewer"
    return f"{abs(ratio - 1):.0%} {side} outcomes happened than predicted"


def _history(judged: pd.DataFrame) -> str:
    decayed = judged[judged.verdict == "decayed"].period
    if len(judged) == 1:
        return ""
    if len(decayed):
        share = f"{len(decayed)} of {len(judged)} periods judged"
        return f" It is decayed in {share}, first in {when(decayed.iloc[0])}."
    stable = (judged.verdict == "stable").sum()
    return (
        f" Of {len(judged)} periods judged, none is shown to be decayed and "
        f"{stable or 'none'} can be called stable."
    )


def _unjudged_after(rows: pd.DataFrame, judged: pd.DataFrame) -> int:
    periods = list(rows.period.unique())
    return len(periods) - 1 - periods.index(judged.period.iloc[-1])


def _caveats(rows: pd.DataFrame, judged: pd.DataFrame, latest: Any) -> str:
    text = ""
    if unjudged := _unjudged_after(rows, judged):
        later = f"{counted(unjudged, 'period')} after {when(judged.period.iloc[-1])}"
        text += f" Too few samples have a score and a known outcome to judge the {later}."
    if latest.verdict == "unclear" and pd.notna(latest.detectable):
        size = (
            f"a change by a factor of {math.exp(min(latest.detectable, 10)):.2f}"
            if latest.metric == "oe"
            else f"a decay of {number(latest.detectable)}"
        )
        text += (
            f" This data could have shown {size}; to show one as small as the margin takes about "
            f"{float(f'{latest.outcomes_needed:.2g}'):,.0f} patients with the outcome in the "
            "period, and as many in the reference."
        )
    return text


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        yield from task.picture(
            "decay",
            "over_time",
            "Compare each period with the reference: the diamond and its dashed line. Bands are "
            "95% intervals for each period, and a large triangle pointing down marks a period that "
            "is judged decayed. A dotted line is the AUROC that the predicted risks alone would "
            "suggest, which needs no labels.",
        )
        yield from task.picture(
            "decay",
            "other_metrics",
            "Compare each period with the reference's dashed line. O:E is observed over predicted "
            "outcomes, ideally 1. AUPRC and the Brier score move "
            "with the outcome rate, and ACE with the sample size, so those are not judged.",
        )
        verdicts, metrics = (task.tables["decay"][name] for name in ("verdicts", "metrics"))
        for model, rows in verdicts.groupby("model", sort=False):
            yield from _verdict_tables(f"{task.name}, {model}", rows)
        everyone = metrics[metrics.subgroup == "all"]
        yield from side_by_side(f"All metrics for {task.name}", everyone, "period", "Period")
        for part in (consequences, pairs, timely):
            yield from part.exhibits(task)


def _verdict_tables(name: str, verdicts: pd.DataFrame) -> Iterator[Table]:
    for subgroup, rows in verdicts.groupby("subgroup", sort=False):
        if rows.estimate.isna().all():
            continue
        metrics = list(rows.metric.unique())
        first = rows.drop_duplicates("metric").reference_value
        lines = [["reference", *(cell for value in first for cell in (number(value), "", ""))]]
        for period, own in rows.groupby("period", sort=False):
            cells = ((number(r.value), with_interval(r), str(r.verdict)) for r in own.itertuples())
            lines += [[str(period), *sum(cells, ())]] if own.value.notna().any() else []
        everyone = subgroup == "all"
        yield Table(
            f"Verdicts for {name}" + ("" if everyone else f", {subgroup}"),
            [
                "Period",
                *(cell for metric in metrics for cell in (title(metric), "Decay", "Verdict")),
            ],
            lines,
            note="Positive decay is worse; that of O:E is a log ratio. These intervals hold for "
            "all periods at once. Periods with too few outcomes are left out.",
            folded=not everyone or len(lines) > 15,
        )
