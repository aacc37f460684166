"""Laboratory results, specimens and ICU charting."""

from ehrdrift.sources.mimic.download import Download, code_of
from ehrdrift.study.builtin.mimic import (
    BLOOD_GAS_PRESSURES,
    BREATHING_SUPPORT,
    GCS_UNTESTABLE,
    GCS_VERBAL,
    SPECIMEN_TYPE,
    VITAL_SIGNS,
)

COLUMNS = "subject_id itemid charttime value valuenum valueuom"


def labevents(download: Download) -> list[str]:
    """Orders in MIMIC-IV do not name their tests, so each result also stands for its order."""
    rows = download.rows("labevents", f"{COLUMNS} specimen_id", optional="storetime")
    specimens = download.rows("labevents", "specimen_id itemid value")
    download.db.execute(f"""
        CREATE TABLE arterial_specimens AS
        SELECT DISTINCT specimen_id, '//arterial' AS origin FROM {specimens}
        WHERE itemid = {SPECIMEN_TYPE} AND value = 'ART.'""")
    return [
        f"""SELECT subject_id, charttime AS time, storetime AS available,
                CASE WHEN is_order THEN 'LAB_ORDER//' || itemid
                    WHEN itemid IN {BLOOD_GAS_PRESSURES} AND origin NOTNULL
                        THEN 'LAB//' || itemid || origin
                    ELSE 'LAB//' || itemid END AS code,
                CASE WHEN NOT is_order THEN valuenum END AS numeric_value,
                CASE WHEN NOT is_order THEN valueuom END AS unit,
                CASE WHEN NOT is_order THEN 'labevents' END AS source,
                storetime IS NULL AND charttime::TIME = TIME '00:00:00' AS date_only
            FROM (
                SELECT *, unnest([false, true]) AS is_order
                FROM {rows} LEFT JOIN arterial_specimens USING (specimen_id)
            )"""
    ]


def microbiologyevents(download: Download) -> list[str]:
    """One event a specimen: the number of its rows would give away what grew days later."""
    rows = download.rows(
        "microbiologyevents", "subject_id micro_specimen_id chartdate charttime spec_type_desc"
    )
    return [
        f"""SELECT subject_id, coalesce(charttime, chartdate) AS time,
                {code_of("CULTURE", "spec_type_desc")} AS code, charttime IS NULL AS date_only,
                'microbiologyevents' AS source,
                CASE WHEN micro_specimen_id NOTNULL AND row_number() OVER (
                    PARTITION BY subject_id, micro_specimen_id
                    ORDER BY charttime NULLS LAST, chartdate, spec_type_desc
                ) > 1 THEN 'a further result of the same specimen' END AS left_out
            FROM {rows}"""
    ]


def chartevents(download: Download) -> list[str]:
    # The number beside such text is a position in a menu, or a score that was never taken.
    is_text = f"""(itemid IN {BREATHING_SUPPORT}
        OR (itemid = {GCS_VERBAL} AND value IS NOT DISTINCT FROM '{GCS_UNTESTABLE}'))"""
    return [
        f"""SELECT subject_id, charttime AS time, storetime AS available,
                if(itemid IN {VITAL_SIGNS}, 'VITAL//', 'CHART//') || itemid
                    || coalesce(CASE WHEN {is_text} THEN '//' || value END, '') AS code,
                CASE WHEN NOT {is_text} THEN valuenum END AS numeric_value, valueuom AS unit,
                'chartevents' AS source
            FROM {download.rows("chartevents", COLUMNS, optional="storetime")}"""
    ]


def outputevents(download: Download) -> list[str]:
    columns = "subject_id itemid charttime value valueuom"
    return [
        f"""SELECT subject_id, charttime AS time, storetime AS available,
                'OUTPUT//' || itemid AS code, value AS numeric_value, valueuom AS unit,
                'outputevents' AS source
            FROM {download.rows("outputevents", columns, "storetime", value="DOUBLE")}"""
    ]
