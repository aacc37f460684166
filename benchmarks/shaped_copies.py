"""Writes the simulated hospital as a MIMIC-IV download or an OMOP export would hold it.

    python benchmarks/shaped_copies.py MEDS_FOLDER {mimic,omop} NEW_FOLDER

Measurements get their real ids and units. The hospital's numbered codes have no real counterpart,
and get local ids.
"""

import sys
from pathlib import Path

import pandas as pd

from ehrdrift.sql import connect, literal

# Code: MIMIC itemid, OMOP concept.
IDS = {
    "VITAL//heart_rate": (220045, 3027018),
    "VITAL//respiratory_rate": (220210, 3024171),
    "VITAL//temperature": (223761, 3020891),
    "VITAL//sbp": (220179, 3004249),
    "VITAL//dbp": (220180, 3012888),
    "VITAL//map": (220052, 3027598),
    "VITAL//spo2": (220277, 40762499),
    "VITAL//weight": (224639, 3025315),
    "VITAL//gcs": (None, 3032652),
    "CHART//fio2": (223835, 3020716),
    "CHART//gcs_eye": (220739, 3016335),
    "CHART//gcs_verbal": (223900, 3009094),
    "CHART//gcs_motor": (223901, 3008223),
    "CHART//gcs_intubated": (223900, 0),
    "CHART//invasive_ventilation": (223849, 4097216),
    "CHART//supplemental_oxygen": (226732, 4224038),
    "CHART//room_air": (226732, 0),
    "OUTPUT//urine": (226559, 3014315),
    "INFUSION//norepinephrine": (221906, 1321341),
    "INFUSION//epinephrine": (221289, 1343916),
    "INFUSION//dopamine": (221662, 1337860),
    "INFUSION//dobutamine": (221653, 1337720),
    "ANTIBIOTIC//cefazolin": (None, 1771162),
    "ANTIBIOTIC//ceftriaxone": (None, 1777806),
    "ANTIBIOTIC//meropenem": (None, 1709170),
    "ANTIBIOTIC//piperacillin": (None, 1746114),
    "ANTIBIOTIC//vancomycin": (None, 1707687),
    "CULTURE//blood": (None, 4107893),
    "CULTURE//sputum": (None, 4015189),
    "CULTURE//urine": (None, 4024509),
    "LAB//albumin": (50862, 3024561),
    "LAB//alt": (50861, 3006923),
    "LAB//ast": (50878, 3013721),
    "LAB//bands": (51144, 3004809),
    "LAB//bicarbonate": (50882, 3016293),
    "LAB//bilirubin": (50885, 3024128),
    "LAB//bun": (51006, 3013682),
    "LAB//calcium": (50893, 3006906),
    "LAB//chloride": (50902, 3014576),
    "LAB//creatinine": (50912, 3020564),
    "LAB//crp": (50889, 3020460),
    "LAB//glucose": (50931, 3004501),
    "LAB//hemoglobin": (51222, 3000963),
    "LAB//inr": (51237, 3022217),
    "LAB//lactate": (50813, 3047181),
    "LAB//lymphocytes": (51244, 3037511),
    "LAB//paco2": (50818, 3027946),
    "LAB//pao2": (50821, 3027801),
    "LAB//ph": (50820, 3010421),
    "LAB//platelets": (51265, 3024929),
    "LAB//potassium": (50971, 3023103),
    "LAB//sodium": (50983, 3019550),
    "LAB//troponin": (51002, 3021337),
    "LAB//wbc": (51301, 3000905),
}
OMOP_CONCEPTS = {name: [f"OBSERVATION//SOURCE={name}//*"] for name in ("gcs_intubated", "room_air")}
"""What a study of the OMOP copy adds under `data.concepts`: these have no standard concept."""


def shift_days(subject_id):
    """How far a patient's dates move in the MIMIC copy; it works on numbers and on columns."""
    return 36_000 + subject_id * 7919 % 30_000


def write_mimic(meds, folder):
    with connect() as db:
        _open(db, meds, shift_days)
        db.execute("""
            CREATE TABLE anchors AS
            SELECT subject_id, min(code[-1]) FILTER (family = 'GENDER') AS gender,
                coalesce(min(time) FILTER (family = 'HOSPITAL_ADMISSION'), max(time)) AS anchor,
                2008 + 3 * floor((year(anchor - min(shift)) - 2008) / 3)::INTEGER AS first_year,
                min(time) FILTER (family = 'MEDS_BIRTH') AS birth,
                min(time) FILTER (family = 'MEDS_DEATH') AS death
            FROM events GROUP BY subject_id;

            CREATE VIEW labs AS
            SELECT *, (hash(subject_id, time) >> 1)::BIGINT AS specimen_id FROM events
            WHERE family IN ('LAB', 'LAB_ORDER')""")
        _write(db, folder, "{}.csv.gz", MIMIC_TABLES)


def write_omop(meds, folder):
    with connect() as db:
        _open(db, meds, lambda subject_id: 0 * subject_id)
        _write(db, folder, "{}.csv", OMOP_TABLES)


def _open(db, meds, shift):
    """Create `items`, `events`, and `hospital` and `icu` with a row for each stay."""
    files = literal(Path(meds) / "data/*.parquet")
    people = db.sql(f"SELECT DISTINCT subject_id FROM {files}").df()
    db.register("shifts", people.assign(days=shift(people.subject_id)))
    real = [(code, *ids) for code, ids in IDS.items()]
    db.register("real_ids", pd.DataFrame(real, columns=["code", "itemid", "concept_id"]))
    db.execute(f"""
        CREATE TABLE items AS
        SELECT code, description, split_part(code, '//', 1) AS family,
            regexp_extract(code, '[^/]*$') AS name, row_number() OVER (ORDER BY code) AS number,
            coalesce(itemid::BIGINT, 900000 + number) AS itemid,
            coalesce(concept_id, 2000000000 + number) AS concept_id
        FROM {literal(Path(meds) / "metadata/codes.parquet")} LEFT JOIN real_ids USING (code);

        CREATE VIEW events AS
        SELECT subject_id, to_days(days::INTEGER) AS shift, time + shift AS time,
            end_time + shift AS end_time, numeric_value AS value, unit, items.*
        FROM {files} JOIN items USING (code) JOIN shifts USING (subject_id)""")
    for kind in ("hospital", "icu"):
        ends = f"""SELECT subject_id, time, name,
            row_number() OVER (PARTITION BY subject_id ORDER BY time) AS nth
            FROM events WHERE family = '{kind.upper()}_{{}}'"""
        db.execute(f"""
            CREATE TABLE {kind} AS
            SELECT subject_id, subject_id * 1000 + nth AS id, opening.time AS start,
                closing.time AS finish, opening.name AS came, closing.name AS went
            FROM ({ends.format("ADMISSION")}) opening
            LEFT JOIN ({ends.format("DISCHARGE")}) closing USING (subject_id, nth)""")


def _write(db, folder, pattern, tables):
    for name, query in tables.items():
        path = Path(folder) / pattern.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        db.execute(f"COPY ({query}) TO {literal(path)}")


_IN_STAYS = """(SELECT events.*, CASE WHEN time <= coalesce(finish, time) THEN id END AS stay
    FROM events ASOF LEFT JOIN hospital ON events.subject_id = hospital.subject_id AND time >= start
    WHERE family = 'DIAGNOSIS')"""

MIMIC_TABLES = {
    "hosp/patients": """
        SELECT subject_id, gender, least(year(anchor) - year(birth), 91) AS anchor_age,
            year(anchor) AS anchor_year,
            first_year || ' - ' || (first_year + 2) AS anchor_year_group,
            death::DATE AS dod
        FROM anchors WHERE first_year >= 2008""",
    "hosp/admissions": """
        SELECT subject_id, id AS hadm_id, start AS admittime, finish AS dischtime,
            CASE WHEN went = 'DIED' THEN death END AS deathtime,
            if(came = 'EMERGENCY', 'EW EMER.', came) AS admission_type, went AS discharge_location,
            coalesce(went = 'DIED', false)::INTEGER AS hospital_expire_flag
        FROM hospital JOIN anchors USING (subject_id)""",
    "hosp/services": """
        SELECT subject_id, time AS transfertime,
            if(name = 'SURGERY', 'SURG', name[:3]) AS curr_service
        FROM events WHERE family = 'SERVICE'""",
    # MIMIC has diagnoses for admissions alone.
    "hosp/diagnoses_icd": f"""
        SELECT subject_id, stay AS hadm_id, name AS icd_code,
            split_part(code, '//', 3) AS icd_version
        FROM {_IN_STAYS} WHERE stay NOTNULL""",
    "hosp/labevents": """
        SELECT subject_id, specimen_id, itemid, time AS charttime,
            time + INTERVAL 20 MINUTE AS storetime, value::VARCHAR AS value, value AS valuenum,
            unit AS valueuom
        FROM labs
        UNION ALL
        SELECT DISTINCT subject_id, specimen_id, 52033, time, time + INTERVAL 20 MINUTE, 'ART.',
            NULL::FLOAT, NULL::VARCHAR
        FROM labs WHERE name IN ('pao2', 'paco2')""",
    "hosp/d_labitems": """
        SELECT itemid, description AS label, 'Blood' AS fluid FROM items
        WHERE family IN ('LAB', 'LAB_ORDER')""",
    "hosp/microbiologyevents": """
        SELECT subject_id, row_number() OVER () AS micro_specimen_id,
            date_trunc('day', time) AS chartdate, time AS charttime, upper(name) AS spec_type_desc
        FROM events WHERE family = 'CULTURE'""",
    "hosp/prescriptions": """
        SELECT subject_id, time AS starttime, 'MAIN' AS drug_type, name AS drug, 'IV' AS route
        FROM events WHERE family IN ('MEDICATION', 'ANTIBIOTIC')""",
    "icu/icustays": """
        SELECT subject_id, id AS stay_id, came AS first_careunit, came AS last_careunit,
            start AS intime, finish AS outtime
        FROM icu""",
    "icu/chartevents": """
        SELECT subject_id, time AS charttime, time + INTERVAL 5 MINUTE AS storetime, itemid,
            if(name = 'temperature', round(events.value * 1.8 + 32, 2), events.value) AS valuenum,
            CASE name WHEN 'gcs_intubated' THEN 'No Response-ETT'
                WHEN 'invasive_ventilation' THEN 'CMV/ASSIST'
                WHEN 'supplemental_oxygen' THEN 'Nasal cannula' WHEN 'room_air' THEN 'None'
                ELSE valuenum::VARCHAR END AS value,
            CASE name WHEN 'temperature' THEN '°F' WHEN 'heart_rate' THEN 'bpm'
                WHEN 'respiratory_rate' THEN 'insp/min' ELSE unit END AS valueuom
        FROM events WHERE family IN ('VITAL', 'CHART')""",
    "icu/outputevents": """
        SELECT subject_id, time AS charttime, itemid, value, 'ml' AS valueuom
        FROM events WHERE family = 'OUTPUT'""",
    "icu/inputevents": """
        SELECT subject_id, time AS starttime, end_time AS endtime, itemid, value AS rate,
            'mcg/kg/min' AS rateuom
        FROM events WHERE family = 'INFUSION'""",
    "icu/procedureevents": """
        SELECT subject_id, time AS starttime, time + INTERVAL 1 MINUTE AS endtime, itemid
        FROM events WHERE family = 'PROCEDURE'""",
    "icu/d_items": """
        SELECT itemid, min(description) AS label FROM items
        WHERE family IN ('VITAL', 'CHART', 'OUTPUT', 'INFUSION', 'PROCEDURE') GROUP BY itemid""",
}


def _dated(stem, time="time"):
    return f"{time}::DATE AS {stem}_date, {time} AS {stem}_datetime"


def _fact(stem, start):
    return f"""subject_id AS person_id, concept_id AS {stem}_concept_id, {_dated(start)},
        32817 AS {stem}_type_concept_id, name AS {stem}_source_value"""


_DEVICES = "('invasive_ventilation', 'supplemental_oxygen')"
OMOP_TABLES = {
    "person": """
        SELECT subject_id AS person_id,
            if(bool_or(code = 'GENDER//M'), 8507, 8532) AS gender_concept_id,
            min(time) AS birth_datetime, year(birth_datetime) AS year_of_birth
        FROM events WHERE family IN ('GENDER', 'MEDS_BIRTH') GROUP BY subject_id""",
    "death": f"""
        SELECT subject_id AS person_id, {_dated("death")}
        FROM events WHERE family = 'MEDS_DEATH'""",
    # The model requires an end, so an open stay ends with the export.
    "visit_occurrence": f"""
        SELECT id AS visit_occurrence_id, subject_id AS person_id,
            if(came = 'EMERGENCY', 262, 9201) AS visit_concept_id, {_dated("visit_start", "start")},
            {_dated("visit_end", "coalesce(finish, max(greatest(start, finish)) OVER ())")},
            if(finish IS NULL, 32220, 32817) AS visit_type_concept_id,
            CASE went WHEN 'DIED' THEN 4216643 WHEN 'FACILITY' THEN 8863 ELSE 0 END
                AS discharged_to_concept_id
        FROM hospital""",
    "visit_detail": f"""
        SELECT subject_id AS person_id, concept AS visit_detail_concept_id,
            {_dated("visit_detail_start", "start")}, {_dated("visit_detail_end", "finish")},
            came AS visit_detail_source_value
        FROM (
            SELECT subject_id, 32037 AS concept, start, finish, came FROM icu
            UNION ALL
            SELECT subject_id, 0, time, time, name FROM events WHERE family = 'SERVICE')""",
    "condition_occurrence": f"""
        SELECT {_fact("condition", "condition_start")}, stay AS visit_occurrence_id
        FROM {_IN_STAYS}""",
    "procedure_occurrence": f"""
        SELECT {_fact("procedure", "procedure")} FROM events
        WHERE family IN ('PROCEDURE', 'CULTURE')""",
    "drug_exposure": f"""
        SELECT {_fact("drug", "drug_exposure_start")},
            {_dated("drug_exposure_end", "coalesce(end_time, time)")},
            value AS quantity, unit AS dose_unit_source_value
        FROM events WHERE family IN ('MEDICATION', 'ANTIBIOTIC', 'INFUSION')""",
    "device_exposure": f"""
        SELECT {_fact("device", "device_exposure_start")} FROM events WHERE name IN {_DEVICES}""",
    "observation": f"SELECT {_fact('observation', 'observation')} FROM events WHERE concept_id = 0",
    "measurement": f"""
        SELECT {_fact("measurement", "measurement")},
            if(name = 'creatinine', round(value * 88.4, 3), value) AS value_as_number,
            if(name = 'creatinine', 'umol/L', unit) AS unit_source_value,
            CASE unit_source_value WHEN 'umol/L' THEN 8749 WHEN 'mg/dL' THEN 8840
                WHEN 'mmol/L' THEN 8753 WHEN 'mmHg' THEN 8876 WHEN 'degC' THEN 586323
                WHEN '%' THEN 8554 WHEN 'K/uL' THEN 8848 WHEN 'mL' THEN 8587 WHEN 'kg' THEN 9529
                WHEN '/min' THEN 8541 ELSE 0 END AS unit_concept_id
        FROM events WHERE family IN ('VITAL', 'CHART', 'OUTPUT', 'LAB', 'LAB_ORDER')
            AND concept_id != 0 AND name NOT IN {_DEVICES}""",
    "concept": """
        SELECT concept_id, regexp_replace(description, ' \\(.*', '') AS concept_name,
            CASE WHEN family IN ('ANTIBIOTIC', 'INFUSION') THEN 'Ingredient' END AS concept_class_id
        FROM items WHERE concept_id != 0""",
    "concept_ancestor": """
        SELECT unnest([21602796, concept_id]) AS ancestor_concept_id,
            concept_id AS descendant_concept_id
        FROM items WHERE family = 'ANTIBIOTIC'""",
}
WRITERS = {"mimic": write_mimic, "omop": write_omop}

if __name__ == "__main__":
    source, shape, destination = sys.argv[1:]
    WRITERS[shape](source, destination)
