"""The three answers that open the report. They restate the sections' answers, and judge nothing."""

from collections.abc import Callable, Iterator, Sequence

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.brief.action import action
from ehrdrift.report.brief.cause import cause
from ehrdrift.report.brief.findings import Findings
from ehrdrift.report.brief.verdict import verdict
from ehrdrift.report.parts import Answer, TaskResults, Tone
from ehrdrift.report.small_cells import count
from ehrdrift.report.words import joined

GRAVEST_FIRST: tuple[Tone, ...] = ("decayed", "unclear", "stable", "neutral")


def brief(task: TaskResults, answers: Sequence[Answer]) -> list[Answer]:
    """Only the first has a tone, which is `decayed` if any model is: exit codes rest on that."""
    models = gravest_first(task, answers)
    facts = {"verdicts": {own.model: own.tone for own in models if own.verdicts}}
    state = "\n".join([_lines(verdict, models), *set_aside(task, _shareable)])
    return [
        Answer("Has it decayed?", state, None, models[0].tone, facts, True),
        Answer("Why?", _lines(cause, models), headline=True),
        Answer("What should be done?", _lines(action, models), headline=True),
    ]


def set_aside(task: TaskResults, shown: Callable[[int, int], str]) -> Iterator[str]:
    """A sentence, if follow-up was too short for some labels. `shown` takes labels and patients."""
    periods, own = task.tables["description"]["periods"], task.study.tasks[task.name]
    if labels := int(periods.set_aside.sum()):
        end = "`covers`" if task.study.data.covers else "the last row"
        fix = f"If follow-up lasted beyond {end}, give its end as"
        yield (
            f"Filled labels whose window passes the end of follow-up were set aside "
            f"({shown(labels, periods.set_aside_patients.max())} of them). "
            f"{'That end is' if own.followed_until else fix} `tasks.{task.name}.followed_until`."
        )


def _shareable(labels: int, patients: int) -> str:
    return f"about {count(labels, patients)}" if patients >= FEWEST_PATIENTS else "a few"


def gravest_first(task: TaskResults, answers: Sequence[Answer]) -> list[Findings]:
    models = (
        Findings(task, model, [answer for answer in answers if answer.model in (model, None)])
        for model in task.study.models
    )
    return sorted(models, key=lambda own: GRAVEST_FIRST.index(own.tone))


def _lines(say: Callable[[Findings], str], models: Sequence[Findings]) -> str:
    """A line for each model, which those with the same answer share."""
    sharing: dict[str, list[str]] = {}
    for own in models:
        sharing.setdefault(say(own), []).append(own.model)
    if len(sharing) == 1 and (len(models) == 1 or not models[0].verdicts):
        return next(iter(sharing))
    return "\n".join(f"{joined(names)}: {text}" for text, names in sharing.items())
