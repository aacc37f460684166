"""Acute kidney injury: the first creatinine that reaches a KDIGO stage."""

from ehrdrift.clinical.chart import Chart
from ehrdrift.clinical.kdigo import creatinine_stages
from ehrdrift.cohorts.outcomes.base import Outcome


class KidneyInjury(Outcome):
    FEEDS = ("creatinine",)

    def onsets(self) -> str:
        assert self.task.baseline
        chart = Chart(self.records, self.key, ["creatinine"])
        return chart.with_precision(f"""
            SELECT stay, min(moment) AS onset FROM ({creatinine_stages(chart, self.task.baseline)})
            WHERE stage >= {self.task.stage} GROUP BY stay""")
