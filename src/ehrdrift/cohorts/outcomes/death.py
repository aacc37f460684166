"""Death: in the stay or, with `within`, anywhere. `in_hospital` counts only the hospital stay."""

from datetime import timedelta

from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.errors import StudyError

MIMIC_FOLLOW_UP = timedelta(days=365)


class Death(Outcome):
    @property
    def outlasts_the_records(self) -> bool:
        return bool(self.task.within) and not self.task.in_hospital

    def onsets(self) -> str:
        anywhere = None if self.task.in_hospital else self.task.within
        # Discharge codes alone would miss every death after the stay.
        if anywhere or not self.records.concepts.codes("discharged_dead"):
            self.records.concepts.require("death", self.key)
        if anywhere and anywhere > MIMIC_FOLLOW_UP and self.records.data.anchored:
            raise StudyError(
                f"{self.key}: MIMIC records deaths for only a year after discharge. "
                "Set `within` to 365d or less."
            )
        counted = "died <= hospital_finish" if self.task.in_hospital else "true"
        return (
            f"SELECT stay, died AS onset, died_on_date AS date_only FROM episodes WHERE {counted}"
        )

    def window_end(self, finish: str) -> str:
        if self.task.in_hospital and not self.task.within:
            return f"if(hospital_finish NOTNULL, greatest(hospital_finish, {finish}), NULL)"
        return super().window_end(finish)
