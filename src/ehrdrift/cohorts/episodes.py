"""Stays, with the deaths that belong to them."""

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import is_in
from ehrdrift.study.tasks import StayKind

LONGEST_AFTER_DEATH = "INTERVAL 7 DAY"  # for which an organ donor may still be in hospital


def create_episodes(records: EventRecords, kind: StayKind = "hospital") -> None:
    """Create `episodes`, the stays of one kind, and `hospital_stays`.

    Both have stay, the columns of the stored stays, next_start, hospital_finish, died and
    died_on_date (the time of day is unknown).
    """
    _create_deaths(records)
    records.db.execute(f"CREATE TABLE hospital_stays AS {_HOSPITAL_STAYS}")
    records.db.execute(
        f"CREATE TABLE episodes AS {_ICU_STAYS if kind == 'icu' else 'FROM hospital_stays'}"
    )


# An ICU stay can open a little before its admission is entered, so the end places it.
_ICU_STAYS = """
    SELECT row_number() OVER (ORDER BY icu.subject_id, icu.start) AS stay,
        icu.subject_id, icu.start, icu.starts_on_date, died_on_date,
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

_HOSPITAL_STAYS = """
    WITH first_deaths AS (
        -- A discharge dates the death only of a patient who has no record of death.
        SELECT subject_id, arg_min(latest, (is_discharge, latest)) AS death,
            arg_min(latest > time, (is_discharge, latest)) AS died_on_date
        FROM deaths GROUP BY subject_id
    ), discharged_dead AS (
        SELECT subject_id, start, min(latest) AS left_dead FROM stays JOIN deaths USING (subject_id)
        WHERE kind = 'hospital' AND is_discharge
            AND (latest > start AND latest < finish OR latest = finish)
        GROUP BY ALL
    ), ordered AS (
        SELECT *, row_number() OVER (ORDER BY subject_id, start) AS stay,
            lead(start) OVER (PARTITION BY subject_id ORDER BY start) AS next_start,
            death >= start AND coalesce(next_start > death, true) AS last_alive,
            -- Some systems record no discharge for a patient who dies.
            CASE WHEN last_alive AND death - start <= max(finish - start) OVER () THEN death END
                AS ended_by_death
        FROM (FROM stays WHERE kind = 'hospital') LEFT JOIN first_deaths USING (subject_id)
        LEFT JOIN discharged_dead USING (subject_id, start)
    )
    SELECT stay, subject_id, start, starts_on_date, next_start, died_on_date,
        coalesce(discharge, ended_by_death) AS discharge,
        coalesce(finish, ended_by_death) AS finish,
        coalesce(ordered.finish, ended_by_death) AS hospital_finish,
        CASE WHEN left_dead NOTNULL THEN least(death, left_dead)
            WHEN last_alive AND death::DATE = ordered.finish::DATE THEN least(death, ordered.finish)
            ELSE death END AS died
    FROM ordered"""


def _create_deaths(records: EventRecords) -> None:
    """Create `deaths`: the records of death, and the discharges as dead, that can be true.

    Where a patient's dates disagree, a later stay decides. An organ donor's second admission does
    not, since it is short and repeats the death. Against a single date, the stay may be the error.
    """
    concepts = records.concepts
    records.db.execute(f"""
        CREATE TABLE deaths AS
        WITH recorded AS MATERIALIZED (
            SELECT subject_id, time, latest, NOT {concepts.condition("death")} AS is_discharge
            FROM events WHERE time NOTNULL
                AND {is_in("code", concepts.codes("death") + concepts.codes("discharged_dead"))}
        ), doubted AS (
            SELECT subject_id FROM recorded
            GROUP BY subject_id HAVING date_diff('day', min(time), max(time)) > 1
        ), their_stays AS (
            SELECT subject_id, start, coalesce(finish, start) AS seen,
                bool_or(time::DATE BETWEEN start::DATE AND coalesce(finish, start)::DATE) AS fatal
            FROM stays SEMI JOIN doubted USING (subject_id) JOIN recorded USING (subject_id)
            WHERE kind = 'hospital' GROUP BY ALL
        )
        FROM recorded ANTI JOIN their_stays ON recorded.subject_id = their_stays.subject_id
            AND (seen > latest + {LONGEST_AFTER_DEATH} OR start > latest AND NOT fatal)""")
