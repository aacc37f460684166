"""Stays, with the deaths that belong to them."""

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import is_in
from ehrdrift.study.tasks import StayKind


def create_episodes(records: EventRecords, kind: StayKind = "hospital") -> None:
    """Create `episodes`, the stays of one kind, and `hospital_stays`.

    Both have stay, subject_id, start, discharge, finish, next_start, died and hospital_finish.
    """
    _create_hospital_stays(records)
    records.db.execute(
        f"CREATE TABLE episodes AS {_ICU_STAYS if kind == 'icu' else 'FROM hospital_stays'}"
    )


# An ICU stay can open a little before its admission is entered, so the end places it.
_ICU_STAYS = """
    SELECT row_number() OVER (ORDER BY icu.subject_id, icu.start) AS stay,
        icu.subject_id, icu.start,
        lead(icu.start) OVER (PARTITION BY icu.subject_id ORDER BY icu.start) AS next_start,
        coalesce(icu.discharge, if(ward.finish >= icu.start, ward.discharge, NULL)) AS discharge,
        coalesce(icu.finish, if(ward.finish >= icu.start, ward.finish, NULL)) AS finish,
        CASE WHEN ward.died::DATE = icu.finish::DATE
                AND coalesce(lead(icu.start) OVER (PARTITION BY icu.subject_id ORDER BY icu.start)
                    > ward.died, true)
            THEN least(ward.died, icu.finish) ELSE ward.died END AS died,
        CASE WHEN ward.stay IS NULL OR ward.finish < icu.finish THEN icu.finish ELSE ward.finish END
            AS hospital_finish
    FROM (FROM stays WHERE kind = 'icu') icu ASOF LEFT JOIN hospital_stays ward
        ON icu.subject_id = ward.subject_id AND coalesce(icu.discharge, icu.start) >= ward.start"""


def _create_hospital_stays(records: EventRecords) -> None:
    concepts = records.concepts
    records.db.execute(f"""
        CREATE TABLE hospital_stays AS
        WITH endings AS MATERIALIZED (
            SELECT subject_id, code, latest FROM events
            WHERE {is_in("code", concepts.codes("death") + concepts.codes("discharged_dead"))}
        ), deaths AS (
            SELECT subject_id, min(latest) AS death FROM endings
            WHERE {concepts.condition("death")} GROUP BY subject_id
        ), discharged_dead AS (
            SELECT DISTINCT subject_id, latest AS finish, true AS dead_at_discharge FROM endings
            WHERE {concepts.condition("discharged_dead")}
        ), ordered AS (
            SELECT *, row_number() OVER (ORDER BY subject_id, start) AS stay,
                lead(start) OVER (PARTITION BY subject_id ORDER BY start) AS next_start,
                death >= start AND coalesce(next_start > death, true) AS last_alive,
                -- Some systems record no discharge for a patient who dies.
                CASE WHEN last_alive AND death - start <= max(finish - start) OVER () THEN death END
                    AS ended_by_death
            FROM (FROM stays WHERE kind = 'hospital') LEFT JOIN deaths USING (subject_id)
            LEFT JOIN discharged_dead USING (subject_id, finish)
        )
        SELECT stay, subject_id, start, next_start,
            coalesce(discharge, ended_by_death) AS discharge,
            coalesce(finish, ended_by_death) AS finish,
            coalesce(ordered.finish, ended_by_death) AS hospital_finish,
            CASE WHEN dead_at_discharge OR (last_alive AND death::DATE = ordered.finish::DATE)
                THEN least(death, ordered.finish)
                ELSE coalesce(death, min(ordered.finish) FILTER (dead_at_discharge)
                    OVER (PARTITION BY subject_id)) END AS died
        FROM ordered""")
