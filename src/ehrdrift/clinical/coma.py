"""The Glasgow Coma Scale, from its parts or as recorded."""

from ehrdrift.clinical.chart import Chart

NORMAL = {"gcs_eye": 4, "gcs_verbal": 5, "gcs_motor": 6}
CONCEPTS = (*NORMAL, "gcs_total", "gcs_intubated")
CARRIED = "INTERVAL 6 HOUR"


def coma_scale(chart: Chart) -> str:
    """A subquery for subject_id, moment and value. Sedation must not pass for a failing brain."""
    entries = " UNION ALL BY NAME ".join(
        [
            *(
                f"SELECT subject_id, moment, value AS {name} FROM {chart.values(name)}"
                for name in (*NORMAL, "gcs_total")
            ),
            f"SELECT subject_id, moment, true AS tube FROM {chart.occurrences('gcs_intubated')}",
        ]
    )
    total = " + ".join(
        f"""coalesce({name}, CASE WHEN recent AND NOT had_tube THEN lag({name}) OVER patient END,
            {normal})"""
        for name, normal in NORMAL.items()
    )
    return f"""(
        SELECT subject_id, moment,
            CASE WHEN tube OR (recent AND had_tube AND coalesce(gcs_verbal, gcs_total) IS NULL)
                THEN 15 ELSE coalesce(gcs_total, {total}) END AS value
        FROM (
            SELECT *, lag(moment) OVER patient > moment - {CARRIED} AS recent,
                lag(tube) OVER patient IS TRUE AS had_tube
            FROM (
                SELECT subject_id, moment, max(COLUMNS(* EXCLUDE (subject_id, moment)))
                FROM ({entries}) GROUP BY subject_id, moment
            ) WINDOW patient AS (PARTITION BY subject_id ORDER BY moment)
        ) WINDOW patient AS (PARTITION BY subject_id ORDER BY moment))"""
