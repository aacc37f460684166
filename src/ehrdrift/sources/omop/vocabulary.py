"""What the reader needs from the vocabulary, which can be far larger than the records."""

from ehrdrift.sources.omop.export import ID, TEXT, Export, among
from ehrdrift.sql import literal, text_list
from ehrdrift.study.builtin.omop import VASOPRESSORS

INPATIENT, EMERGENCY_AND_INPATIENT, INTENSIVE_CARE = 9201, 262, 32037
SYSTEMIC_ANTIBACTERIALS = 21602796  # ATC J01
BILLING_VOCABULARIES = "ICD(9|10|11).*|CIM10|KCD7|OPCS4|OPS|CCAM|DRG|MDC|APC|Revenue Code"
SERVICE_VOCABULARIES = "CPT4|HCPCS"  # these bill too, but some sites also file results under them
FLOWSHEET_CLASSES = ("Clinical Observation", "Survey", "Staging / Scales")
CULTURES = (
    *(3023368, 4107893),  # blood
    *(4015189, 4024509, 4024958, 4189544),  # sputum, urine, throat, any
)
SERVICES = {
    "OBSTETRICS": "obstetric|maternity|postpartum|labou?r (and|&) delivery",
    "PAEDIATRICS": "pa?ediatric|neonat|newborn|nursery",
}
UNITS = {
    8483: "{counts}/min",
    8541: "/min",
    8554: "%",
    8587: "mL",
    8645: "[U]/L",
    8749: "umol/L",
    8753: "mmol/L",
    8840: "mg/dL",
    8848: "10*3/uL",
    8876: "mm[Hg]",
    8923: "[iU]/L",
    9289: "[degF]",
    9444: "10*9/L",
    9529: "kg",
    586323: "Cel",
    44777602: "kPa",
}
"""For exports that come without a vocabulary."""


def create(export: Export) -> None:
    """Create the small tables that the other modules look concepts up in, and the view `names`."""
    roots = (INPATIENT, EMERGENCY_AND_INPATIENT, INTENSIVE_CARE, SYSTEMIC_ANTIBACTERIALS)
    ancestors = export.rows(
        "concept_ancestor", {"ancestor_concept_id": ID, "descendant_concept_id": ID}
    )
    export.db.execute(f"""
        CREATE VIEW concept AS {_concepts(export)};

        CREATE TABLE notable AS
        SELECT concept_id, CASE WHEN domain_id = 'Unit' THEN concept_code END AS unit,
            concept_class_id = 'Ingredient' AS is_ingredient,
            regexp_full_match(vocabulary_id, '{BILLING_VOCABULARIES}') AS is_billed,
            regexp_full_match(vocabulary_id, '{SERVICE_VOCABULARIES}') AS is_service,
            domain_id = 'Measurement' AND concept_class_id IN {FLOWSHEET_CLASSES} AS is_charted,
            domain_id IN ('Measurement', 'Procedure')
                AND regexp_matches(concept_name, '(?i)\\bculture\\b')
                AND NOT regexp_matches(concept_name, '(?i)(cell|tissue) culture') AS is_culture,
            CASE WHEN domain_id NOT IN ('Drug', 'Condition', 'Procedure', 'Measurement')
                THEN {service("concept_name")} END AS service
        FROM concept
        WHERE unit NOTNULL OR is_ingredient OR is_billed OR is_service OR is_charted OR is_culture
            OR service NOTNULL;

        CREATE TABLE units AS
        SELECT unit_concept_id, arg_min(ucum, (rank, ucum)) AS ucum FROM (
            SELECT unnest({list(UNITS)}) AS unit_concept_id,
                unnest({text_list(UNITS.values())}) AS ucum, 1 AS rank
            UNION ALL SELECT concept_id, unit, 2 FROM notable WHERE unit NOTNULL
        ) GROUP BY unit_concept_id;

        CREATE TABLE cultures AS
        SELECT concept_id FROM notable WHERE is_culture UNION SELECT unnest({list(CULTURES)});

        CREATE TABLE services AS
        SELECT concept_id, min(service) AS service FROM notable WHERE service NOTNULL GROUP BY ALL;

        CREATE TABLE lineage AS
        SELECT DISTINCT ancestor_concept_id AS ancestor, descendant_concept_id AS concept_id
        FROM {ancestors}
        WHERE ancestor IN (
            SELECT concept_id FROM notable WHERE is_ingredient
            UNION SELECT unnest({[*roots, *VASOPRESSORS.values()]}));

        CREATE TABLE ingredients AS
        SELECT concept_id AS drug_concept_id, ancestor AS ingredient,
            ancestor = min(ancestor) OVER (PARTITION BY concept_id) AS is_first
        FROM lineage WHERE NOT {among("ancestor", roots)};

        DROP TABLE names;
        CREATE VIEW names AS
        SELECT code, concept_name || coalesce(' (' || nullif(unit, 'UNK') || ')', '') AS name
        FROM (
            SELECT code, try_cast(regexp_extract(code, '^\\w+//(\\d+)(//|$)', 1) AS BIGINT) AS id,
                nullif(regexp_extract(code, '^(?:LAB|VITAL)//\\d+//(.*)', 1), '') AS unit
            FROM codes
        ) JOIN concept ON id = concept_id""")


def under(column: str, *ancestors: int) -> str:
    """Whether a concept is one of `ancestors` or a descendant."""
    descendants = f"SELECT concept_id FROM lineage WHERE {among('ancestor', ancestors)}"
    return f"({among(column, ancestors)} OR coalesce({column} IN ({descendants}), false))"


def marked(flag: str, *columns: str) -> str:
    """Whether any of the columns holds a concept with that flag in `notable`."""
    concepts = f"SELECT concept_id FROM notable WHERE {flag}"
    return f"({' OR '.join(f'coalesce({column} IN ({concepts}), false)' for column in columns)})"


def service(name: str) -> str:
    cases = (
        f"WHEN regexp_matches({name}, {literal(f'(?i){words}')}) THEN '{kind}'"
        for kind, words in SERVICES.items()
    )
    return f"CASE {' '.join(cases)} END"


def _concepts(export: Export) -> str:
    details = dict.fromkeys(
        ("domain_id", "vocabulary_id", "concept_class_id", "concept_code"), TEXT
    )
    return " UNION ALL ".join(
        f"FROM {export.rows(table, {'concept_id': ID, 'concept_name': TEXT}, **details)}"
        for table in ("concept", "2b_concept")
    )
