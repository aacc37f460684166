"""Suspected infection: an antibiotic and a culture close in time (Seymour et al., 2016)."""

from datetime import timedelta

from ehrdrift.clinical.chart import Chart
from ehrdrift.sql import literal

CONCEPTS = ("antibiotic", "culture")
CULTURE_FIRST = timedelta(hours=72)
ANTIBIOTIC_FIRST = timedelta(hours=24)


def suspicions(chart: Chart) -> str:
    """A query for stay and `suspected`: the times that antibiotics started in the stay point to."""
    chart.require(*CONCEPTS)
    cultures = chart.occurrences("culture")
    timed = f"(SELECT subject_id, moment AS taken FROM {cultures} WHERE NOT date_only)"
    dated = f"""(SELECT subject_id, moment::DATE::TIMESTAMP AS taken FROM {cultures}
        WHERE date_only)"""
    before, after = literal(CULTURE_FIRST), literal(ANTIBIOTIC_FIRST)

    def first_from(rows: str, name: str, sign: str, limit: str) -> str:
        return f"""ASOF LEFT JOIN {rows} {name}
            ON doses.subject_id = {name}.subject_id AND {name}.taken {sign} {limit}"""

    return f"""
        SELECT DISTINCT stay, suspected FROM (
            SELECT stay,
                CASE WHEN earlier.taken < given THEN earlier.taken END AS timed_before,
                CASE WHEN by_date.taken <= day THEN by_date.taken END AS dated_before,
                -- Within one day, a culture with a time is preferred to one without.
                CASE WHEN dated_before < timed_before::DATE THEN dated_before
                    WHEN coalesce(timed_before, dated_before) NOTNULL
                        THEN coalesce(timed_before, dated_before)
                    WHEN later.taken <= given + {after} OR by_date.taken <= day + {after} THEN given
                END AS suspected
            FROM (
                SELECT DISTINCT stay, subject_id, moment AS given, moment::DATE::TIMESTAMP AS day
                FROM {chart.occurrences("antibiotic")} JOIN stay_bounds USING (subject_id)
                WHERE moment >= opens AND (moment < closes OR (date_only AND moment = closes))
            ) doses
            {first_from(timed, "earlier", ">=", f"given - {before}")}
            {first_from(timed, "later", ">", "given")}
            {first_from(dated, "by_date", ">=", f"day - {before}")}
        ) WHERE suspected NOTNULL"""
