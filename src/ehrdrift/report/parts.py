"""What a section of the report is made of.

A section is a module with HEADING, `answers(task)` and `exhibits(tasks)`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ehrdrift.report.pictures import Picture
from ehrdrift.study.study import Study

Tone = Literal["decayed", "stable", "unclear", "neutral"]
MOST_COLUMNS = 9  # a multiple of a metric's three: level, decay and verdict


@dataclass(frozen=True)
class TaskResults:
    study: Study
    name: str
    attrition: pd.DataFrame
    tables: dict[str, dict[str, pd.DataFrame]]
    """By analysis, then by name."""
    figures: dict[str, Path]

    def picture(self, analysis: str, name: str, caption: str) -> Iterator[Picture]:
        """The figure, unless there were no numbers to draw it from."""
        if (file := self.figures[analysis] / f"{name}.png").exists():
            yield Picture(file, caption)


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    model: str | None = None
    tone: Tone = "neutral"
    facts: dict[str, Any] = field(default_factory=dict)
    """The same answer for scripts."""
    headline: bool = False
    """One of the three that open the report."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    folded: bool = False
    prose: bool = False
    """Its cells are words, which wrap, and not numbers."""

    @property
    def blocks(self) -> list[slice]:
        """The columns after the first, in runs that fit the width of a printed page."""
        return [slice(at, at + MOST_COLUMNS) for at in range(1, len(self.header), MOST_COLUMNS)]


Exhibit = Picture | Table


@dataclass(frozen=True)
class Section:
    heading: str
    answers: dict[str, list[Answer]]
    """By task."""
    exhibits: list[Exhibit]
