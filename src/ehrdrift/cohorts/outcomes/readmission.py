"""The patient's next admission. As in clinical use, the window counts from discharge."""

from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.sql import literal


class Readmission(Outcome):
    def onsets(self) -> str:
        return "SELECT stay, next_start AS onset FROM episodes"

    def window_end(self, finish: str) -> str:
        return f"{finish} + {literal(self.task.within)}"
