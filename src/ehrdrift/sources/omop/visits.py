"""Hospital and ICU stays, merged from visits that overlap or touch, and all other visits."""

from collections.abc import Iterator, Sequence

from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.omop import vocabulary
from ehrdrift.sources.omop.export import ID, TEXT, TIME, Export, among, coded, item, moment
from ehrdrift.sources.stored import DAY_END
from ehrdrift.sql import first_column

INPATIENT_HOSPITAL = 8717
ICU_UNITS = (
    *(581379, 4148981),  # critical care facility, intensive care unit
    *(763903, 4149943, 4305366, 40481392),  # trauma, cardiac, surgical, medical
)
WAYS_IN = (9203, 8870, 8883, 581385)  # emergency room (twice), day surgery, observation room
STILL_PATIENT, DIED = 32220, 4216643
DIED_WORDS = "(?i)(patient )?(died|dead|death|deceased|expired)"


def create(export: Export, inpatient_visits: Sequence[int] | None) -> None:
    """Create `visits`, with the rows of both visit tables, and `visit_ends`."""
    sites = export.rows(
        "care_site", {"care_site_id": ID}, care_site_name=TEXT, place_of_service_concept_id=ID
    )
    export.db.execute(f"""
        CREATE TABLE sites AS
        SELECT care_site_id, bool_or({_is_icu("place_of_service_concept_id")}) AS icu_site,
            min({vocabulary.service("care_site_name")}) AS site_service
        FROM {sites} GROUP BY care_site_id;

        CREATE TABLE visits AS
        {_rows(export, "visit_occurrence", "visit")}
        UNION ALL {_rows(export, "visit_detail", "visit_detail")};

        -- An end is required, so open visits are given one such as 2099-12-31.
        UPDATE visits SET finish = NULL, latest = NULL, is_open = true
        WHERE finish > (SELECT max(start) FROM visits) + INTERVAL 1 YEAR""")
    is_inpatient = among("concept", _inpatient(export, inpatient_visits))
    export.db.execute(f"""
        ALTER TABLE visits ADD COLUMN is_inpatient BOOLEAN;
        UPDATE visits SET is_inpatient = source = 'visit_occurrence' AND {is_inpatient};

        CREATE TABLE visit_ends AS
        SELECT visit_occurrence_id,
            max(CASE WHEN is_open AND is_inpatient THEN 'infinity' ELSE latest END) AS visit_end
        FROM visits WHERE source = 'visit_occurrence' GROUP BY visit_occurrence_id""")


def events() -> Iterator[str]:
    yield """
        SELECT subject_id, start AS time, start_date_only AS date_only, source, left_out,
            if(source = 'visit_detail', 'WARD//', 'VISIT//') || item AS code
        FROM visits"""
    yield """
        SELECT subject_id, start AS time, start_date_only AS date_only,
            'SERVICE//' || service AS code
        FROM visits WHERE service NOTNULL AND left_out IS NULL"""
    yield _stays("HOSPITAL", "is_inpatient")
    yield _stays("ICU", "is_icu")


def _is_icu(concept: str) -> str:
    return f"{among(concept, ICU_UNITS)} OR {vocabulary.under(concept, vocabulary.INTENSIVE_CARE)}"


def _rows(export: Export, table: str, stem: str) -> str:
    start, end = f"{stem}_start", f"{stem}_end"
    rows = export.rows(
        table,
        {"person_id": ID, f"{stem}_concept_id": ID, f"{start}_date": TIME, f"{end}_date": TIME},
        **{f"{start}_datetime": TIME, f"{end}_datetime": TIME, f"{stem}_type_concept_id": ID},
        **coded(stem),
        visit_occurrence_id=ID,
        care_site_id=ID,
        discharge_to_concept_id=ID,  # 5.3
        discharge_to_source_value=TEXT,
        discharged_to_concept_id=ID,  # 5.4
        discharged_to_source_value=TEXT,
    )
    # A whole visit can be filed under the unit in which it ended, so only details trust the site.
    icu_site = "coalesce(icu_site, false)" if table == "visit_detail" else "false"
    return f"""
        SELECT person_id AS subject_id, '{table}' AS source, visit_occurrence_id,
            {stem}_concept_id AS concept, coalesce({item(stem)}, 'UNKNOWN') AS item,
            {moment(start)} AS start, {export.date_only(start)} AS start_date_only,
            {moment(end)} AS finish, {export.date_only(end)} AS finish_date_only,
            if(finish_date_only, finish + {DAY_END}, finish) AS latest,
            nullif(coalesce(discharged_to_concept_id, discharge_to_concept_id), 0) AS went_to,
            finish IS NULL OR {among(f"{stem}_type_concept_id", [STILL_PATIENT])}
                OR {among("went_to", [STILL_PATIENT])} AS is_open,
            coalesce(went_to = {DIED}, regexp_full_match(
                coalesce(discharged_to_source_value, discharge_to_source_value), '{DIED_WORDS}'
            ), false) AS died,
            {_is_icu(f"{stem}_concept_id")} OR {icu_site} AS is_icu,
            coalesce(standard.service, local.service, site_service,
                {vocabulary.service(f"{stem}_source_value")}) AS service,
            CASE WHEN person_id IS NULL THEN 'no person_id' WHEN start IS NULL THEN 'no date'
                WHEN latest < start THEN 'ends before it starts' END AS left_out
        FROM {rows} LEFT JOIN sites USING (care_site_id)
        LEFT JOIN services standard ON standard.concept_id = {stem}_concept_id
        LEFT JOIN services local ON local.concept_id = {stem}_source_concept_id"""


def _inpatient(export: Export, chosen: Sequence[int] | None) -> Sequence[int]:
    """The visit concepts that mean a hospital stay.

    Some exports file a whole stay under its way in. That is decided for a concept as a whole:
    taking just its long visits would choose stays by their outcome.
    """
    roots = (vocabulary.INPATIENT, vocabulary.EMERGENCY_AND_INPATIENT, INPATIENT_HOSPITAL)
    concepts = "SELECT concept FROM visits WHERE source = 'visit_occurrence' GROUP BY concept"
    if chosen is None:
        return first_column(
            export.db,
            f"""{concepts} HAVING {vocabulary.under("concept", *roots)} OR {_is_icu("concept")}
                OR {among("concept", WAYS_IN)} AND median(epoch(finish - start)) > 86400""",
        )
    present = first_column(export.db, f"{concepts} ORDER BY count(*) DESC, concept")
    if absent := [concept for concept in chosen if concept not in present]:
        raise StudyError(
            f"data.inpatient_visits: no visit has the concept {listed(absent)}. "
            f"Choose from {listed(present, most=12)}."
        )
    return chosen


def _stays(kind: str, condition: str) -> str:
    # A visit without an end reaches no further than its start, or it would swallow all later ones.
    stays = f"""
        SELECT subject_id, min(start) AS start,
            bool_or(is_open) AND NOT bool_or(died AND NOT is_open) AS is_open,
            arg_min((item, start_date_only), (start, start_date_only, item)) AS opening,
            arg_max((coalesce(went_to::VARCHAR, 'UNKNOWN'), finish, finish_date_only),
                (latest, finish, coalesce(went_to, 0))) AS closing,
            bool_or(died) AS died
        FROM (
            SELECT *, countif(is_first) OVER (PARTITION BY subject_id ORDER BY start) AS stay
            FROM (
                SELECT *, (start <= max(latest) OVER (
                    PARTITION BY subject_id ORDER BY start
                    RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW EXCLUDE GROUP
                )) IS NOT TRUE AS is_first
                FROM visits WHERE {condition} AND left_out IS NULL))
        GROUP BY subject_id, stay"""
    return f"""
        WITH merged AS ({stays})
        SELECT subject_id, start AS time, opening[2] AS date_only,
            '{kind}_ADMISSION//' || opening[1] AS code
        FROM merged
        UNION ALL
        SELECT subject_id, closing[2], closing[3],
            '{kind}_DISCHARGE//' || if(died, 'DIED', closing[1])
        FROM merged WHERE NOT is_open"""
