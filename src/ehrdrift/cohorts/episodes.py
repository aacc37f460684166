"""Stays, with the deaths that belong to them, and the stretch of time that the data covers."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise

from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import Connection, first_column, is_in, scalar
from ehrdrift.study.calendar import parse_span
from ehrdrift.study.tasks import StayKind

RECENT_ADMISSIONS = 100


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
        coalesce(icu.discharge, ward.discharge) AS discharge,
        coalesce(icu.finish, ward.finish) AS finish,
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
        WITH deaths AS (
            SELECT subject_id, min(latest) AS death FROM events
            WHERE {concepts.condition("death")} GROUP BY subject_id
        ), discharged_dead AS (
            SELECT DISTINCT subject_id, latest AS finish, true AS dead_at_discharge FROM events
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


@dataclass(frozen=True)
class Coverage:
    start: datetime
    end: datetime
    long_stay: timedelta
    """The 99th-percentile stay, in whole days."""


def coverage(records: EventRecords) -> Coverage:
    db = records.db
    days = scalar(
        db, "SELECT ceil(quantile_disc(epoch(finish - start), 0.99) / 86400) FROM episodes"
    )
    long_stay = timedelta(days=days or 0)
    if covers := records.data.covers:
        first, last = parse_span(covers[0])[0], parse_span(covers[1])[1]
        return Coverage(datetime.combine(first, time()), datetime.combine(last, time()), long_stay)
    # Birth and death come from registers that reach beyond the hospital's own records.
    registers = records.concepts.codes("birth") + records.concepts.codes("death")
    [(earliest, latest)] = db.execute(
        f"SELECT min(earliest), max(latest) FROM codes WHERE NOT {is_in('code', registers)}"
    ).fetchall()
    start = scalar(db, "SELECT min(start) FROM episodes") or earliest
    end = min(latest or datetime.max, _end_of_admissions(db))
    return Coverage(start or datetime.min, end, long_stay)


def _end_of_admissions(db: Connection) -> datetime:
    """When admissions have plainly stopped.

    An extract by admission date runs on to its last discharge, and a booking or a typing error can
    lie years ahead. Readmissions in that stretch would all be missed.
    """
    latest = first_column(
        db, f"SELECT DISTINCT start FROM episodes ORDER BY start DESC LIMIT {RECENT_ADMISSIONS}"
    )
    if len(latest) < RECENT_ADMISSIONS:
        return datetime.max
    return latest[0] + 2 * max(later - earlier for later, earlier in pairwise(latest))
