"""The Sequential Organ Failure Assessment (Vincent et al., 1996), over the last 24 hours."""

from collections.abc import Iterator

from ehrdrift.clinical import coma
from ehrdrift.clinical.breathing import ventilation_episodes
from ehrdrift.clinical.chart import Chart
from ehrdrift.clinical.hourly import HOUR, Signal, hour_of
from ehrdrift.clinical.thresholds import above, at_least, below, points
from ehrdrift.study.builtin.common import SUPPORTS

LABORATORY = {
    "platelets": ("coagulation", points(below, {150: 1, 100: 2, 50: 3, 20: 4})),
    "bilirubin": ("liver", points(at_least, {1.2: 1, 2: 2, 6: 3, 12: 4})),
    "creatinine": ("renal", points(at_least, {1.2: 1, 2: 2, 3.5: 3, 5: 4})),
}
VASOACTIVE = {
    "norepinephrine": points(above, {0: 3, 0.1: 4}),
    "epinephrine": points(above, {0: 3, 0.1: 4}),
    "dopamine": points(above, {0: 2, 5: 3, 15: 4}),
    "dobutamine": points(above, {0: 2}),
}
CONCEPTS = (
    *("pao2", "fio2", "fio2_gas", "map", "sbp", "dbp", "weight", "urine", "irrigant"),
    *LABORATORY,
    *VASOACTIVE,
    *SUPPORTS,
    *coma.CONCEPTS,
)
LONGEST_INFUSION = "INTERVAL 30 DAY"  # open orders are given end dates in the far future


def sofa_signals(chart: Chart, gcs: bool) -> list[Signal]:
    gcs = gcs and not _coma_waived(chart)
    chart.require_unless_waived(_needed(chart, gcs))
    return [Signal(organ, findings, hours=24) for organ, findings in _findings(chart, gcs)]


def _coma_waived(chart: Chart) -> bool:
    return chart.waived("gcs_total") and not chart.has(*coma.NORMAL)


def _needed(chart: Chart, gcs: bool) -> list[str]:
    needed = ["pao2", *LABORATORY, "norepinephrine", "urine"]
    if not chart.waived("pao2"):
        needed += ["invasive_ventilation"] + ([] if chart.has("fio2_gas") else ["fio2"])
    if not chart.has("sbp", "dbp"):
        needed.append("map")
    if gcs and not chart.has("gcs_total"):
        needed += coma.NORMAL if any(map(chart.has, coma.NORMAL)) else ["gcs_total"]
    return needed


def _findings(chart: Chart, gcs: bool) -> Iterator[tuple[str, str]]:
    def scored(rule: str, rows: str) -> str:
        return f"SELECT subject_id, moment, {rule} AS points FROM {rows}"

    if chart.has("pao2"):
        rule = points(below, {400: 1, 300: 2, 200: 3, 100: 4})
        yield "respiration", scored(f"least({rule}, if(ventilated, 4, 2))", _oxygenation(chart))
    for name, (organ, rule) in LABORATORY.items():
        if chart.has(name):
            yield organ, scored(rule, chart.values(name))
    if not chart.waived("map"):
        yield "cardiovascular", scored(points(below, {70: 1}), _mean_pressure(chart))
    for name, rule in VASOACTIVE.items():
        if chart.has(name):
            yield "cardiovascular", scored(rule, _running_rates(chart, name))
    if gcs:
        yield "cns", scored(points(below, {15: 1, 13: 2, 10: 3, 6: 4}), coma.coma_scale(chart))
    if chart.has("urine"):
        yield "renal", scored(points(below, {500: 3, 200: 4}), _daily_urine(chart))


def _oxygenation(chart: Chart) -> str:
    """PaO2 / FiO2 of each arterial gas."""

    def fractions(name: str) -> str:
        return f"""(SELECT subject_id, moment, max(value) / 100 AS fraction
            FROM {chart.values(name)} GROUP BY ALL)"""

    return f"""(
        SELECT gas.subject_id, gas.moment, coalesce(gas.moment <= ended, false) AS ventilated,
            gas.value / coalesce(reported.fraction,
                CASE WHEN charted.moment >= gas.moment - 4 * {HOUR} THEN charted.fraction END)
                AS value
        FROM {chart.values("pao2")} gas
        LEFT JOIN {fractions("fio2_gas")} reported
            ON gas.subject_id = reported.subject_id AND gas.moment = reported.moment
        ASOF LEFT JOIN {fractions("fio2")} charted
            ON gas.subject_id = charted.subject_id AND gas.moment >= charted.moment
        ASOF LEFT JOIN (
            SELECT subject_id, began,
                max(ended) OVER (PARTITION BY subject_id ORDER BY began) AS ended
            FROM {ventilation_episodes(chart)}
        ) support ON gas.subject_id = support.subject_id AND gas.moment >= began)"""


def _mean_pressure(chart: Chart) -> str:
    """As measured or, in an hour without a measurement, from the two pressures."""
    measured, systolic, diastolic = (
        f"(SELECT subject_id, moment, avg(value) AS value FROM {chart.values(name)} GROUP BY ALL)"
        for name in ("map", "sbp", "dbp")
    )
    return f"""(
        FROM {measured}
        UNION ALL
        SELECT subject_id, moment, (systolic.value + 2 * diastolic.value) / 3
        FROM {systolic} systolic JOIN {diastolic} diastolic USING (subject_id, moment)
        WHERE NOT EXISTS (
            FROM {chart.values("map")} known WHERE known.subject_id = systolic.subject_id
                AND {hour_of("known.moment")} = {hour_of("systolic.moment")}))"""


def _running_rates(chart: Chart, drug: str) -> str:
    """The rate at the end of each hour. One without an end counts in the hour of its entry."""
    return f"""(
        SELECT subject_id, value, unnest(
            CASE WHEN end_time > moment THEN generate_series(
                date_trunc('hour', moment) + {HOUR},
                least(end_time, moment + {LONGEST_INFUSION}), {HOUR})
            ELSE [moment] END) AS moment
        FROM {chart.values(drug)})"""


def _daily_urine(chart: Chart) -> str:
    """The output a day, where the entries of the last 23 hours cover 22 to 30 hours."""
    return f"""(
        SELECT subject_id, moment, sum(volume) OVER last_day * 24 / hours AS value FROM (
            SELECT *, epoch(moment - min(since) OVER last_day) / 3600 AS hours FROM (
                SELECT voided.subject_id, moment, stay, volume,
                    coalesce(lag(moment) OVER (PARTITION BY stay ORDER BY moment), start) AS since
                FROM (
                    SELECT subject_id, moment, sum(value) AS volume FROM (
                        SELECT subject_id, moment, value FROM {chart.values("urine")}
                        UNION ALL SELECT subject_id, moment, -value FROM {chart.values("irrigant")}
                    ) GROUP BY ALL
                ) voided ASOF JOIN episodes
                    ON voided.subject_id = episodes.subject_id AND moment >= start
            ) WINDOW last_day AS (PARTITION BY stay ORDER BY moment RANGE 23 * {HOUR} PRECEDING)
        ) WINDOW last_day AS (PARTITION BY stay ORDER BY moment RANGE 23 * {HOUR} PRECEDING)
        QUALIFY hours BETWEEN 22 AND 30)"""
