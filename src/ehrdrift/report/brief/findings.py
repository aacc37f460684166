"""What the analyses found for one model of one task."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ehrdrift.report.parts import Answer, TaskResults, Tone
from ehrdrift.report.sections import diagnosis_words
from ehrdrift.report.sections.decay import CHANCE, POOR_RATIO


@dataclass(frozen=True)
class Findings:
    task: TaskResults
    model: str
    answers: list[Answer]

    def having(self, fact: str) -> list[dict[str, Any]]:
        return [answer.facts for answer in self.answers if fact in answer.facts]

    def fact(self, name: str) -> Any:
        return next((facts[name] for facts in self.having(name)), None)

    @property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        """By metric. One that could not be judged has no `value`."""
        return {facts["metric"]: facts for facts in self.having("metric") if "verdict" in facts}

    @property
    def tone(self) -> Tone:
        found = {facts["verdict"] for facts in self.verdicts.values()}
        if "decayed" in found:
            return "decayed"
        return "unclear" if "unclear" in found else "stable" if found else "neutral"

    @property
    def is_judged(self) -> bool:
        return any("value" in facts for facts in self.verdicts.values())

    @property
    def has_shifted_dates(self) -> bool:
        return bool(self.task.tables["description"]["periods"].shifted.any())

    @property
    def may_be_treatment(self) -> bool:
        """Whether it is decayed in a period when clinicians were acting on a model."""
        return any(own["verdict"] == "decayed" and own["live"] for own in self.verdicts.values())

    @property
    def began_at_chance(self) -> bool:
        return self.verdicts.get("auroc", {}).get("reference_value", 1) < CHANCE

    @property
    def is_far_off(self) -> bool:
        return not 1 / POOR_RATIO < self.verdicts.get("oe", {}).get("value", 1) < POOR_RATIO

    @property
    def changes(self) -> list[Any]:
        """The diagnosis's stories that affect the model, the most harmful first."""
        if "diagnosis" not in self.task.tables:
            return []
        stories: pd.DataFrame = self.task.tables["diagnosis"]["stories"]
        return [
            story
            for story in stories[stories.model == self.model].itertuples()
            if diagnosis_words.is_costly(story) or diagnosis_words.miscalibrates(story)
        ]
