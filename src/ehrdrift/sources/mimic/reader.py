"""MIMIC-IV 2.x and 3.x as one stream of events. Dates stay on each patient's shifted clock."""

from pathlib import Path

from ehrdrift.sources.mimic import billing, measurements, stays, treatments
from ehrdrift.sources.mimic.download import Download
from ehrdrift.sources.mimic.names import fill_names
from ehrdrift.sql import Connection
from ehrdrift.study.data import MimicData

# Each gives queries for its table's events. One of them sets `source`, and so counts the rows.
TABLES = {
    "patients": stays.patients,
    "admissions": stays.admissions,
    "icustays": stays.icustays,
    "services": stays.services,
    "labevents": measurements.labevents,
    "microbiologyevents": measurements.microbiologyevents,
    "chartevents": measurements.chartevents,
    "outputevents": measurements.outputevents,
    "prescriptions": treatments.prescriptions,
    "inputevents": treatments.inputevents,
    "procedureevents": treatments.procedureevents,
    "diagnoses_icd": billing.diagnoses_icd,
    "procedures_icd": billing.procedures_icd,
}
_RARER_COLUMNS = """
    SELECT NULL::DOUBLE AS numeric_value, NULL::VARCHAR AS unit, NULL::TIMESTAMP AS available,
        NULL::TIMESTAMP AS end_time
    WHERE false"""


def read(db: Connection, data: MimicData, files: list[Path]) -> str:
    download = Download(db, data.tables(), data)
    fill_names(download)
    queries = [
        query
        for table, events in TABLES.items()
        if table in download.tables
        for query in events(download)
    ]
    return f"""
        SELECT subject_id, time, code, unit, available, end_time, source, stay, date_only,
            CASE WHEN abs(numeric_value) < 3e38 THEN numeric_value END AS numeric_value,
            CASE WHEN left_out NOTNULL THEN left_out
                WHEN subject_id IS NULL THEN 'no patient'
                WHEN code IS NULL THEN 'no code'
                WHEN time IS NULL AND static IS NULL THEN 'no time' END AS left_out
        FROM ({" UNION ALL BY NAME ".join([*queries, _RARER_COLUMNS])})"""
