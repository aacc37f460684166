"""Sepsis: suspected infection, with a score of two or more close to it in time."""

from abc import abstractmethod
from datetime import timedelta

from ehrdrift.clinical import hourly, infection, sirs, sofa
from ehrdrift.clinical.chart import Chart
from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.sql import literal

BEFORE_SUSPICION, AFTER_SUSPICION = timedelta(hours=48), timedelta(hours=24)
ONSETS = {
    "suspicion": "suspected",
    "organ_failure": "failed",
    "earliest": "least(suspected, failed)",
}


class Sepsis(Outcome):
    CONCEPTS: tuple[str, ...]

    @abstractmethod
    def signals(self, chart: Chart) -> list[hourly.Signal]:
        """The evidence that the score adds up."""

    @property
    def precision(self) -> timedelta:
        """Organ failure is dated to the end of the hour in which it was measured."""
        return timedelta(hours=0 if self.task.onset == "suspicion" else 1)

    def onsets(self) -> str:
        assert self.task.onset
        chart = Chart(self.records, self.key, infection.CONCEPTS + hourly.CONCEPTS + self.CONCEPTS)
        before, after = literal(BEFORE_SUSPICION), literal(AFTER_SUSPICION)
        self.records.db.execute(
            f"CREATE OR REPLACE TABLE suspicions AS {infection.suspicions(chart)}"
        )
        around_suspicions = f"""(
            SELECT stay, subject_id, since,
                greatest(first_hour, {hourly.hour_of(f"earliest - {before}")}) AS first_hour,
                least(last_hour, {hourly.hour_of(f"latest + {after}")}) AS last_hour
            FROM {hourly.scored_hours(chart, self.task.stay)} JOIN (
                SELECT stay, min(suspected) AS earliest, max(suspected) AS latest
                FROM suspicions GROUP BY stay
            ) USING (stay))"""
        hourly.create_scores(chart, self.signals(chart), around_suspicions)
        return chart.with_precision(f"""
            SELECT stay, min({ONSETS[self.task.onset]}) AS onset FROM (
                SELECT suspicions.stay, suspected, least(hour, closes) AS failed
                FROM suspicions JOIN stay_bounds USING (stay)
                ASOF JOIN (FROM scores WHERE score >= 2) sick
                    ON suspicions.stay = sick.stay AND hour >= suspected - {before}
                WHERE hour <= suspected + {after}
            ) GROUP BY stay""")

    def settled(self, finish: str) -> str:
        """An onset is dated back from the antibiotic or culture that confirms it."""
        wait = infection.ANTIBIOTIC_FIRST
        if self.task.within:
            wait = infection.CULTURE_FIRST
            if self.task.onset != "suspicion":
                wait += BEFORE_SUSPICION
        return f"({self.window_end(finish)} + {literal(wait)})"


class Sepsis1(Sepsis):
    CONCEPTS = sirs.CONCEPTS
    FEEDS = ("antibiotic", "culture", "heart_rate", "wbc")

    def signals(self, chart: Chart) -> list[hourly.Signal]:
        return sirs.sirs_signals(chart)


class Sepsis3(Sepsis):
    CONCEPTS = sofa.CONCEPTS
    FEEDS = ("antibiotic", "culture", "platelets", "creatinine")

    def signals(self, chart: Chart) -> list[hourly.Signal]:
        return sofa.sofa_signals(chart, gcs=bool(self.task.gcs))
