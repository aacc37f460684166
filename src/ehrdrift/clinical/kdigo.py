"""Stages of acute kidney injury by the creatinine criteria of KDIGO (2012)."""

from typing import Literal

from ehrdrift.clinical.chart import Chart
from ehrdrift.clinical.thresholds import at_least

WEEK = "INTERVAL 7 DAY"
RISE = 26.5 / 88.4  # KDIGO gives it as 0.3 mg/dL or 26.5 umol/L, which is a hair less


def creatinine_stages(chart: Chart, baseline: Literal["rolling", "fixed"]) -> str:
    """A query for stay, moment and stage, from a week before each stay to its end."""
    chart.require("creatinine")
    results = f"""(
        SELECT stay, opens, moment, avg(value) AS value
        FROM {chart.values("creatinine")} JOIN stay_bounds USING (subject_id)
        WHERE moment BETWEEN opens - {WEEK} AND closes GROUP BY ALL)"""
    injured = f"({at_least('value', f'recent + {RISE}')} OR {at_least('value', '1.5 * usual')})"
    return f"""
        SELECT stay, moment,
            CASE WHEN {at_least("value", "3 * usual")} OR ({injured} AND {at_least("value", 4)})
                    THEN 3
                WHEN {at_least("value", "2 * usual")} THEN 2
                WHEN {injured} THEN 1 ELSE 0 END AS stage
        FROM ({_rolling(results) if baseline == "rolling" else _fixed(results)})"""


def _rolling(results: str) -> str:
    def lowest(span: str) -> str:
        return f"""min(value) OVER (PARTITION BY stay ORDER BY moment
            RANGE BETWEEN {span} PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING)"""

    return f"""SELECT *, {lowest("INTERVAL 48 HOUR")} AS recent, {lowest(WEEK)} AS usual
        FROM {results}"""


def _fixed(results: str) -> str:
    return f"""
        SELECT stay, moment, value, usual, usual AS recent FROM {results} JOIN (
            SELECT stay,
                coalesce(arg_max(value, moment) FILTER (moment < opens), arg_min(value, moment))
                    AS usual
            FROM {results} GROUP BY stay
        ) USING (stay) WHERE moment >= opens"""
