"""The start of invasive ventilation."""

from ehrdrift.clinical.breathing import ventilation_episodes
from ehrdrift.clinical.chart import Chart
from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.study.builtin.common import SUPPORTS


class Ventilation(Outcome):
    FEEDS = ("invasive_ventilation",)

    def onsets(self) -> str:
        chart = Chart(self.records, self.key, SUPPORTS)
        chart.require("invasive_ventilation")
        return chart.with_precision(f"""
            SELECT stay, min(began) AS onset
            FROM {ventilation_episodes(chart)}
            JOIN stay_bounds USING (subject_id)
            WHERE began <= closes AND ended >= opens GROUP BY stay""")
