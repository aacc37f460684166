"""What exactly changed, and when?"""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.parts import Answer, Exhibit, Table, TaskResults
from ehrdrift.report.sections import diagnosis_words as words
from ehrdrift.report.words import counted, number, when

HEADING = "What changed"
QUESTION = "What changed, and when?"
TOLD, LISTED = 3, 10
FEW_UNITS = 10
STORY_FACTS = ("group", "kind", "period", "until", "impact", "lower", "upper", "risk_factor")
BASES = {
    "simulated": "made to held-out patients",
    "observed": "seen in later outcomes",
    "supposed": "an estimate without outcomes",
}


def answers(task: TaskResults) -> Iterator[Answer]:
    findings, stories, models = (
        task.tables["diagnosis"][name] for name in ("findings", "stories", "models")
    )
    if models.empty:
        yield Answer(QUESTION, "It cannot be told from scores alone: add `groups` of features.")
    for model in models.itertuples():
        own = stories[stories.model == model.model]
        harmful = [s for s in own.itertuples() if words.is_costly(s) or words.miscalibrates(s)]
        told = harmful[:TOLD] or list(own.itertuples())[:1]
        text = " ".join(_sentence(story, words.members(findings, story)) for story in told)
        if own.empty:
            text = f"No change was found in {counted(model.features, 'feature')}."
        elif others := len(own) - len(told):
            text += f" The diagnosis lists {counted(others, 'other change')}."
        if task.study.live_from and any(story.basis == "observed" for story in told):
            text += (
                f" Clinicians have acted on a model since {task.study.live_from}, and outcomes "
                "that they prevent can look like such a cost."
            )
        facts = {
            "findings": int((findings.model == model.model).sum()),
            "stories": [_facts(story, words.members(findings, story)) for story in told],
            "unlabelled_from": None if pd.isna(model.period) else model.period,
            "stand_in": model.examined in ("imitation", "refit"),
        }
        yield Answer(QUESTION, text + _caveats(model), model.model, facts=facts)


def _sentence(story: Any, own: pd.DataFrame) -> str:
    return f"{words.headline(story, own)} {words.dates(story)}, and that {words.cost(story)}."


def _facts(story: Any, own: pd.DataFrame) -> dict[str, Any]:
    facts = {key: getattr(story, key) for key in (*STORY_FACTS, "basis")}
    facts["factor"] = own.factor.iloc[0]
    named = words.nameable(own)[:LISTED]
    known = {key: None if pd.isna(value) else value for key, value in facts.items()}
    return known | {"count": len(own), "features": list(named)}


def _caveats(model: Any) -> str:
    text = ""
    if model.units < FEW_UNITS:
        text += " With so few patients or clusters, even a large change can be missed."
    if pd.notna(model.period):
        text += (
            f" From {when(model.period)} on too few outcomes are known, so costs there are "
            "estimates and a changed relation to the outcome cannot be seen."
        )
    if model.examined == "imitation":
        text += (
            " The deployed model cannot be run here, so costs are those of a stand-in that "
            f"reproduces {max(model.fidelity, 0):.0%} of the variance in its scores."
        )
    if model.examined == "refit":
        text += " Costs are those of a stand-in: the same model, with a fifth of patients held out."
    return text


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        findings, stories = (task.tables["diagnosis"][name] for name in ("findings", "stories"))
        for model, own in stories.groupby("model", sort=False):
            yield from task.picture(
                "diagnosis",
                f"{model}_changes",
                "The most harmful changes. The training window is grey, and the dashed line comes "
                "before the first period affected. A median's band spans the quartiles. Points "
                f"that rest on fewer than {FEWEST_PATIENTS} patients are left out.",
            )
            yield Table(
                f"Changes for {task.name}, {model}",
                ["Change", "When", "Evidence", "AUROC lost", "Risks times", "How it was costed"],
                [
                    _line(story, words.members(findings, story))
                    for story in own[:LISTED].itertuples()
                ],
                note=f"The first {min(len(own), LISTED)} of {len(own):,}, by harm to "
                "discrimination or calibration. Evidence compares the training window with the "
                "time when the change was in full force. Costs need not add up to the decay. Every "
                "feature is in diagnosis/findings.csv.",
                prose=True,
            )


def _line(story: Any, own: pd.DataFrame) -> list[str]:
    alone = len(own) == 1
    lost = f"{number(story.impact)} ({number(story.lower)} to {number(story.upper)})"
    return [
        words.headline(story, own),
        words.dates(story),
        words.evidence(next(own.itertuples())) if alone else words.examples(story, own),
        "not measured" if pd.isna(story.impact) else lost,
        "" if pd.isna(story.risk_factor) else f"{story.risk_factor:.2f}",
        BASES.get(story.basis, ""),
    ]
