"""Death: in the stay or, with `within`, anywhere."""

from ehrdrift.cohorts.outcomes.base import Outcome


class Death(Outcome):
    def onsets(self) -> str:
        # Discharge codes alone would miss every death after the stay.
        if self.task.within or not self.records.concepts.codes("discharged_dead"):
            self.records.concepts.require("death", self.key)
        return "SELECT stay, died AS onset FROM episodes"
