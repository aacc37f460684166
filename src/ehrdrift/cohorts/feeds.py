"""Stretches of time in which the records behind an outcome are missing altogether.

Every label there would be zero, and a model would seem to have decayed.
"""

import math

from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.errors import StudyError
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import scalar

BY_CHANCE = 1e-9
FEWEST_STAYS, SHORTEST = 20, "INTERVAL 14 DAY"


def keep_while_recorded(funnel: Funnel, records: EventRecords, concept: str) -> None:
    """Leave out each run of consecutive stays without the concept that is too long for chance."""
    db = records.db
    db.execute(f"""
        CREATE OR REPLACE TABLE recorded AS
        SELECT stay, start, stay IN (
            SELECT stay FROM episodes JOIN events USING (subject_id)
            WHERE {records.concepts.condition(concept)}
                AND time BETWEEN start - INTERVAL 7 DAY AND coalesce(finish, next_start, 'infinity')
        ) AS has_it FROM episodes""")
    share = scalar(db, "SELECT avg(has_it::INTEGER) FROM recorded")
    if not share:
        raise StudyError(
            f"{funnel.key} needs the concept '{concept}', but no stay has an event of it. "
            f"Check the times, or name other codes under `data.concepts.{concept}`."
        )
    longest = max(FEWEST_STAYS, math.log(BY_CHANCE) / math.log(max(1 - share, BY_CHANCE)))
    funnel.keep(
        f"not in a long stretch with no record of {concept}",
        f"""stay NOT IN (
            SELECT stay FROM (
                SELECT *, count_if(has_it) OVER (ORDER BY start) AS run FROM recorded
            ) WHERE NOT has_it WINDOW silence AS (PARTITION BY run)
            QUALIFY count(*) OVER silence > {longest}
                AND max(start) OVER silence >= min(start) OVER silence + {SHORTEST})""",
    )
