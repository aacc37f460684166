"""Adds up a score for each clock hour (start, end], which is named by its end."""

from collections.abc import Sequence
from typing import NamedTuple

from ehrdrift.clinical.chart import Chart
from ehrdrift.errors import StudyError
from ehrdrift.sql import scalar
from ehrdrift.study.tasks import StayKind

CONCEPTS = ("heart_rate",)
HOUR = "INTERVAL 1 HOUR"
STAYS_A_BATCH = 5000


class Signal(NamedTuple):
    """One kind of evidence for a part of a score. A part takes its worst signal."""

    part: str
    findings: str
    """A query for subject_id, moment and points."""
    hours: int
    """How long a finding counts, with its own hour."""
    superseded: bool = False
    """Whether a later hour's finding replaces a worse one."""


def hour_of(moment: str) -> str:
    return f"(date_trunc('hour', {moment} - INTERVAL 1 MICROSECOND) + {HOUR})"


def scored_hours(chart: Chart, kind: StayKind) -> str:
    """A subquery for stay, subject_id, first_hour, last_hour and `since`, when findings count.

    ICU stays follow the MIMIC code repository: their hours start with monitoring, and findings
    count from the hospital admission.
    """
    if kind == "hospital":
        stays = "SELECT *, opens AS watched, NULL::TIMESTAMP AS admitted FROM stay_bounds"
    else:
        stays = f"""
            SELECT icu.*, if(pulse.moment <= least(opens + 6 * {HOUR}, closes), pulse.moment, opens)
                    AS watched,
                CASE WHEN coalesce(ward.finish >= opens, true) AND ward.start NOTNULL
                    THEN least(ward.start, watched) END AS admitted
            FROM (
                SELECT *, lag(closes) OVER (PARTITION BY subject_id ORDER BY opens) AS last_left
                FROM stay_bounds
            ) icu
            ASOF LEFT JOIN {chart.occurrences("heart_rate")} pulse
                ON icu.subject_id = pulse.subject_id
                    AND pulse.moment >= least(opens, greatest(opens - {HOUR}, last_left))
            ASOF LEFT JOIN hospital_stays ward
                ON icu.subject_id = ward.subject_id AND closes >= ward.start"""
    return f"""(SELECT stay, subject_id, {hour_of("admitted")} AS since,
        {hour_of("watched")} AS first_hour, {hour_of("closes")} AS last_hour FROM ({stays}))"""


def create_scores(chart: Chart, signals: Sequence[Signal], spans: str) -> None:
    """Create `scores`: stay, hour and score. `spans` is a subquery shaped like `scored_hours`."""
    if not signals:
        raise StudyError(
            f"{chart.key}: every part of the score is waived. Keep some in `data.concepts`."
        )
    db = chart.db
    db.execute(f"""
        CREATE OR REPLACE TABLE spans AS FROM {spans};
        CREATE OR REPLACE TABLE scores (stay BIGINT, hour TIMESTAMP, score TINYINT)""")
    # All at once, the hours of a large hospital do not fit in a job's memory.
    batches = scalar(db, "SELECT count(*) FROM spans") // STAYS_A_BATCH + 1
    for place, signal in enumerate(signals):
        db.execute(f"""
            {"INSERT INTO findings" if place else "CREATE OR REPLACE TABLE findings AS"}
            SELECT (hash(subject_id) % {batches})::INTEGER AS batch, subject_id,
                {hour_of("moment")} AS hour, {place}::TINYINT AS signal, points::TINYINT AS points
            FROM ({signal.findings})
            WHERE ({signal.superseded} OR points > 0)
                AND subject_id IN (SELECT subject_id FROM spans)
            ORDER BY batch""")
    for batch in range(batches):
        stays = f"(FROM spans WHERE hash(subject_id) % {batches} = {batch})"
        findings = f"(FROM findings WHERE batch = {batch})"
        db.execute(f"INSERT INTO scores {_totals(signals, stays, findings)}")


def _totals(signals: Sequence[Signal], spans: str, findings: str) -> str:
    worst = (f"max(points) FILTER (signal = {n}) AS s{n}" for n in range(len(signals)))
    parts: dict[str, list[str]] = {}
    for place, signal in enumerate(signals):
        kept = f"last_value(s{place} IGNORE NULLS)" if signal.superseded else f"max(s{place})"
        parts.setdefault(signal.part, []).append(
            f"{kept} OVER (PARTITION BY stay ORDER BY hour ROWS {signal.hours - 1} PRECEDING)"
        )
    lead_in = max(signal.hours for signal in signals) - 1
    return f"""
        SELECT stay, hour, {" + ".join(f"greatest(0, {', '.join(of)})" for of in parts.values())}
        FROM (
            SELECT stay, subject_id, first_hour, unnest(generate_series(
                greatest(since, first_hour - {lead_in} * {HOUR}), last_hour, {HOUR})) AS hour
            FROM {spans}
        ) LEFT JOIN (
            SELECT subject_id, hour, {", ".join(worst)} FROM {findings} GROUP BY subject_id, hour
        ) USING (subject_id, hour)
        QUALIFY hour >= first_hour"""
