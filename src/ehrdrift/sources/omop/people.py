"""Births, sex, race, ethnicity and deaths."""

from collections.abc import Iterator

from ehrdrift.sources.omop.export import ID, TEXT, TIME, Export, moment

MALE, FEMALE = 8507, 8532


def events(export: Export) -> Iterator[str]:
    people = export.rows(
        "person",
        {"person_id": ID, "gender_concept_id": ID, "year_of_birth": ID},
        month_of_birth=ID,
        day_of_birth=ID,
        birth_datetime=TIME,
        gender_source_value=TEXT,
        race_concept_id=ID,
        ethnicity_concept_id=ID,
    )
    export.db.execute(f"CREATE TABLE people AS FROM {people}")
    yield f"""
        SELECT person_id AS subject_id, 'person' AS source,
            CASE WHEN person_id IS NULL THEN 'no person_id' END AS left_out,
            'GENDER//' || CASE
                WHEN gender_concept_id = {MALE} THEN 'M'
                WHEN gender_concept_id = {FEMALE} THEN 'F'
                WHEN gender_concept_id != 0 THEN gender_concept_id::VARCHAR
                WHEN upper(gender_source_value) IN ('M', 'MALE', 'F', 'FEMALE')
                    THEN upper(gender_source_value[1])
                ELSE coalesce('SOURCE=' || gender_source_value, 'UNKNOWN') END AS code
        FROM people"""
    for trait in ("race", "ethnicity"):
        yield f"""
            SELECT person_id AS subject_id, '{trait.upper()}//' || {trait}_concept_id AS code
            FROM people WHERE person_id NOTNULL AND {trait}_concept_id != 0"""
    # The year is the required column, so a birth_datetime that contradicts it is a filler.
    yield """
        SELECT person_id AS subject_id, 'MEDS_BIRTH' AS code,
            CASE WHEN coalesce(year(birth_datetime) = year_of_birth, birth_datetime NOTNULL)
                THEN birth_datetime
                ELSE make_date(nullif(year_of_birth, 0), 1, 1)
                    + to_months(greatest(month_of_birth, 1) - 1)
                    + to_days(greatest(day_of_birth, 1) - 1) END AS time
        FROM people WHERE person_id NOTNULL AND time NOTNULL"""

    deaths = export.rows("death", {"person_id": ID, "death_date": TIME}, death_datetime=TIME)
    yield f"""
        SELECT person_id AS subject_id, {moment("death")} AS time, 'MEDS_DEATH' AS code,
            {export.date_only("death")} AS date_only, 'death' AS source,
            CASE WHEN person_id IS NULL THEN 'no person_id' WHEN time IS NULL THEN 'no date' END
                AS left_out
        FROM {deaths}"""
