"""Diagnoses, procedures, drugs, devices, specimens, measurements and observations."""

from collections.abc import Iterator
from itertools import chain

from ehrdrift.sources.omop import vocabulary
from ehrdrift.sources.omop.export import ID, NUMBER, TEXT, TIME, Export, among, coded, item, moment
from ehrdrift.study.builtin.omop import LABS, OTHER_VITALS, VITALS

# Type concepts.
AFTER_THE_VISIT = (
    *(32810, 32812),  # claim, claim discharge record
    *(32821, 32852),  # billing record, hospital cost
    *(32823, 32824),  # discharge record, discharge summary
    *(32844, 32845, 32846),  # facility claim, its detail, its header
    *(32853, 32854, 32855),  # inpatient claim
    *(32859, 32860, 32861),  # outpatient claim
    *(32871, 32872, 32873),  # professional claim
)
AT_THE_BEDSIDE = (32817, 32818, 32833, 32856, 38000275)  # EHR, administration, order, lab, order
LOCAL_ROUTES = (4263689, 4184451, 4023156)  # skin, eye, ear
# Source values, for exports without a vocabulary and rows without a concept.
ICD_CODE = r"[A-Z]\d\d\.[0-9A-Z]{1,4}|Z\d{2,5}"
VITAL_WORDS = (
    r"(?i)\b(spo2|o2.?sat\w*|oxygen.saturation|pulse.?ox\w*|pain|pulse|heart.rate|blood.pressure"
    r"|resp\w*.rate|temperature|braden|rass|gcs|glasgow)(\b|_)"
)


def events(export: Export) -> Iterator[str]:
    conditions = _facts(export, "condition_occurrence", "condition", "condition_start", late="true")
    yield _events(conditions, "'DIAGNOSIS//' || item")
    yield _procedures(export)
    yield _drugs(export)
    devices = _facts(
        export, "device_exposure", "device", "device_exposure_start", "device_exposure_end"
    )
    yield _events(devices, "'DEVICE//' || item")
    yield _events(_facts(export, "specimen", "specimen", "specimen"), "'SPECIMEN//' || item")
    yield _measured(export, "measurement", "LAB", "'LAB_ORDER//' || item")
    yield _measured(export, "observation", "OBSERVATION", "NULL")


def _facts(
    export: Export,
    table: str,
    stem: str,
    start: str,
    end: str | None = None,
    late: str = "false",
    more: dict[str, str] | None = None,
) -> str:
    """A table's rows, with what all tables share.

    A billing code is filed by its domain, and so can land in any table. It waits for its visit's
    end, and so does a row that is `late`.
    """
    concepts = (f"{stem}_concept_id", f"{stem}_source_concept_id")
    has_no_result = "value_as_number IS NULL" if "value_as_number" in (more or {}) else "true"
    billed = f"""{late} OR {among(f"{stem}_type_concept_id", AFTER_THE_VISIT)}
        OR {vocabulary.marked("is_billed", *concepts)}
        OR CASE WHEN {has_no_result} THEN {vocabulary.marked("is_service", *concepts)}
            OR coalesce(regexp_full_match({stem}_source_value, '{ICD_CODE}'), false)
            ELSE false END"""
    ends = {f"{end}_date": TIME, f"{end}_datetime": TIME} if end else {}
    until = moment(end) if end else "NULL::TIMESTAMP"
    rows = export.rows(
        table,
        {"person_id": ID, f"{stem}_concept_id": ID, f"{start}_date": TIME},
        **{f"{start}_datetime": TIME, f"{stem}_type_concept_id": ID, "visit_occurrence_id": ID},
        **coded(stem) | ends | (more or {}),
    )
    return f"""
        SELECT facts.*, CASE WHEN billed THEN visit_end END AS available FROM (
            SELECT *, person_id AS subject_id, '{table}' AS source, {stem}_concept_id AS concept,
                {item(stem)} AS item, {moment(start)} AS time,
                {export.date_only(start)} AS date_only,
                {start}_datetime IS DISTINCT FROM {moment(start)} AS no_clock,
                CASE WHEN {until} > time THEN {until} END AS end_time,
                {billed} AS billed,
                CASE WHEN person_id IS NULL THEN 'no person_id' WHEN time IS NULL THEN 'no date'
                    WHEN item IS NULL THEN 'no concept or source value' END AS left_out
            FROM {rows}
        ) facts LEFT JOIN visit_ends USING (visit_occurrence_id)"""


def _events(facts: str, code: str, *extras: str, value: str = "NULL", unit: str = "NULL") -> str:
    """Each row's event, and one more without a value for each of `extras` that is not null."""
    codes = (f"WHEN {nth} THEN {extra}" for nth, extra in enumerate((code, *extras)))
    return f"""
        SELECT subject_id, time, date_only, no_clock, available, billed, left_out,
            CASE nth {" ".join(codes)} END AS code,
            CASE WHEN nth = 0 THEN source END AS source,
            CASE WHEN nth = 0 THEN end_time END AS end_time,
            CASE WHEN nth = 0 THEN {value} END::FLOAT AS numeric_value,
            CASE WHEN nth = 0 THEN {unit} END::VARCHAR AS unit
        FROM (SELECT *, unnest(range({1 + len(extras)})) AS nth FROM ({facts}))
        WHERE nth = 0 OR code NOTNULL"""


def _with_cultures(facts: str) -> str:
    return f"""
        SELECT *, CASE WHEN concept IN (FROM cultures) THEN 'CULTURE//' || item END AS culture
        FROM ({facts})"""


def _procedures(export: Export) -> str:
    """A procedure counts as a billing code unless its type and vocabulary both say otherwise."""
    late = f"NOT {among('procedure_type_concept_id', AT_THE_BEDSIDE)}"
    facts = _facts(export, "procedure_occurrence", "procedure", "procedure", "procedure_end", late)
    code = "'PROCEDURE//' || item || if(billed, '//BILLED', '')"
    return _events(_with_cultures(facts), code, "culture")


def _drugs(export: Export) -> str:
    more = {"route_concept_id": ID, "quantity": NUMBER, "dose_unit_source_value": TEXT}
    facts = _facts(
        export, "drug_exposure", "drug", "drug_exposure_start", "drug_exposure_end", more=more
    )
    by_ingredient = f"""
        SELECT * REPLACE (
                coalesce(ingredient::VARCHAR, item) AS item,
                CASE WHEN coalesce(is_first, true) THEN source END AS source),
            {vocabulary.under("concept", vocabulary.SYSTEMIC_ANTIBACTERIALS)}
                AND NOT {among("route_concept_id", LOCAL_ROUTES)}
                AND coalesce(is_first, true) AS is_antibiotic,
            regexp_matches(dose_unit_source_value, '(?i)/ ?(min|h|hr|hour)$') AS is_rate
        FROM ({facts}) LEFT JOIN ingredients USING (drug_concept_id)"""
    # The model has no column for a rate, but some exports put one in `quantity`.
    return _events(
        by_ingredient,
        "'MEDICATION//' || item",
        "CASE WHEN is_antibiotic THEN 'ANTIBIOTIC//' || concept END",
        value="CASE WHEN is_rate THEN quantity END",
        unit="CASE WHEN is_rate THEN dose_unit_source_value END",
    )


def _measured(export: Export, table: str, family: str, order: str) -> str:
    """The unit is part of the code, so that no feature pools two scales."""
    more = {"value_as_number": NUMBER, "unit_concept_id": ID, "unit_source_value": TEXT}
    is_vital = among("concept", chain(OTHER_VITALS, *VITALS.values()))
    if family == "LAB":
        about = f"coalesce(nullif(concept, 0), nullif({table}_source_concept_id, 0))"
        is_vital += f""" OR NOT {among("concept", chain(*LABS.values()))} AND CASE
            WHEN {about} NOTNULL THEN {vocabulary.marked("is_charted", about)}
            ELSE coalesce(regexp_matches({table}_source_value, '{VITAL_WORDS}'), false) END"""
    facts = f"""
        SELECT *, {is_vital} AS is_vital,
            coalesce(ucum, unit_source_value, 'concept ' || nullif(unit_concept_id, 0)) AS scale
        FROM ({_with_cultures(_facts(export, table, table, table, more=more))})
        LEFT JOIN units USING (unit_concept_id)"""
    code = f"if(is_vital, 'VITAL', '{family}') || '//' || item || '//' || coalesce(scale, 'UNK')"
    ordered = f"CASE WHEN NOT is_vital THEN {order} END"
    return _events(facts, code, ordered, "culture", value="value_as_number", unit="scale")
