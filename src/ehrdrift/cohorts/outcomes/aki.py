"""Acute kidney injury: the first creatinine that reaches a KDIGO stage."""

from ehrdrift.clinical.chart import Chart
from ehrdrift.clinical.kdigo import creatinine_stages
from ehrdrift.cohorts.outcomes.base import Outcome


class KidneyInjury(Outcome):
    FEEDS = ("creatinine",)

    def onsets(self) -> str:
        assert self.task.baseline
        stages = creatinine_stages(
            Chart(self.records, self.key, ["creatinine"]), self.task.baseline
        )
        return f"""SELECT stay, min(moment) AS onset FROM ({stages})
            WHERE stage >= {self.task.stage} GROUP BY stay"""
