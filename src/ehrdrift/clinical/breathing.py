"""Episodes of invasive ventilation, from charted observations, intervals and lone events."""

from ehrdrift.clinical.chart import Chart
from ehrdrift.study.builtin.common import SUPPORTS

INVASIVE = SUPPORTS.index("invasive_ventilation")
GAP = "INTERVAL 14 HOUR"
LONE_SHARE = 0.25  # a code that stands alone more often than this is not routine charting


def ventilation_episodes(chart: Chart) -> str:
    """A subquery for subject_id, began and ended. Episodes may overlap."""
    events = " UNION ALL ".join(
        f"SELECT *, {state} AS state FROM {chart.occurrences(name)}"
        for state, name in enumerate(SUPPORTS)
    )
    return f"""(
        WITH observed AS (
            FROM ({events}) WHERE (end_time > moment) IS NOT TRUE
        ), states AS (
            SELECT subject_id, moment, min(state) AS state FROM observed GROUP BY ALL
        ), steps AS (
            SELECT *,
                (lag(state) OVER patient = state AND moment < lag(moment) OVER patient + {GAP})
                    IS NOT TRUE AS opens,
                CASE WHEN lead(moment) OVER patient < moment + {GAP}
                    THEN lead(moment) OVER patient END AS next_seen
            FROM states WINDOW patient AS (PARTITION BY subject_id ORDER BY moment)
        ), runs AS (
            SELECT subject_id, min(moment) AS began, max(coalesce(next_seen, moment)) AS ended,
                count(*) = 1 AS lone
            FROM (
                SELECT *,
                    count(*) FILTER (opens) OVER (PARTITION BY subject_id ORDER BY moment) AS run
                FROM steps
            ) WHERE state = {INVASIVE} GROUP BY subject_id, run
        ), sightings AS (
            SELECT entry, observed.subject_id, began, ended, coalesce(lone, false) AS lone
            FROM observed LEFT JOIN runs ON observed.subject_id = runs.subject_id AND moment = began
            WHERE observed.state = {INVASIVE}
        )
        SELECT subject_id, began, ended FROM runs WHERE NOT lone
        UNION ALL
        -- Among repeated charting a lone entry is a slip. A procedure is recorded only once.
        SELECT subject_id, began, if(ended > began, ended, began + {GAP}) FROM sightings
        QUALIFY lone AND avg(lone::INTEGER) OVER (PARTITION BY entry) > {LONE_SHARE}
        UNION ALL
        SELECT subject_id, moment, end_time FROM {chart.occurrences("invasive_ventilation")}
        WHERE end_time > moment)"""
