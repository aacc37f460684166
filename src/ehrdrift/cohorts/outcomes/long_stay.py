"""A stay that lasts at least a given time."""

from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.sql import literal


class LongStay(Outcome):
    def onsets(self) -> str:
        onset = f"start + {literal(self.task.at_least)}"
        return f"SELECT stay, {onset} AS onset FROM episodes WHERE discharge >= {onset}"
