"""A task's three answers in a few words each, so that many tasks fit on the first screen."""

from collections.abc import Sequence
from typing import NamedTuple

from ehrdrift.report.brief.action import action_gist
from ehrdrift.report.brief.answers import gravest_first
from ehrdrift.report.brief.cause import cause_gist
from ehrdrift.report.brief.verdict import verdict_gist
from ehrdrift.report.parts import Answer, TaskResults, Tone


class Glance(NamedTuple):
    model: str
    """The one with the gravest verdict, which the answers are about."""
    tone: Tone
    answers: tuple[str, str, str]


def glance(task: TaskResults, answers: Sequence[Answer]) -> Glance:
    own = gravest_first(task, answers)[0]
    return Glance(own.model, own.tone, (verdict_gist(own), cause_gist(own), action_gist(own)))
