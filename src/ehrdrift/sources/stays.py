"""Pairs each admission with its discharge, and joins the stays that overlap."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

from ehrdrift.sources.concepts import Concepts
from ehrdrift.sql import Connection, is_in, numbers_list

NO_DISCHARGE = -1
LONGEST_STAY = "INTERVAL 30 YEAR"  # beyond it, one end is a placeholder such as 1900 or 9999
DAY = 86_400_000_000  # in microseconds
LONGEST_OVERLAP = 365 * DAY


class End(NamedTuple):
    """An admission or a discharge, which happened between `earliest` and `latest`."""

    position: int
    earliest: float
    latest: float
    stays: int = 1
    """The number of stays that may start with an admission."""


def create_stays(db: Connection, concepts: Concepts) -> None:
    """Create `hospital` and `icu`, in which no two stays of a patient overlap.

    Both have subject_id, start, starts_on_date (the time of day is unknown), discharge (as stamped)
    and finish (the last moment at which the discharge can have happened).
    """
    kinds = {"hospital": ("admission", "discharge"), "icu": ("icu_admission", "icu_discharge")}
    codes = [code for ends in kinds.values() for end in ends for code in concepts.codes(end)]
    db.execute(f"""
        CREATE TABLE moves AS SELECT subject_id, stay_id, code, time, latest FROM events
        WHERE time NOTNULL AND {is_in("code", codes)}""")
    for kind, ends in kinds.items():
        _create_ends(db, *map(concepts.condition, ends))
        db.execute(f"CREATE TABLE {kind} AS {_joined(_paired(db))}")


def _create_ends(db: Connection, admission: str, discharge: str) -> None:
    """Ends are paired within an `owner`: a patient's stay id, or all their ends that lack one."""
    db.execute(f"""
        CREATE OR REPLACE TABLE ends AS
        WITH marked AS (
            SELECT *, true AS is_admission FROM moves WHERE {admission}
            UNION ALL SELECT *, false FROM moves WHERE {discharge}
        ), identified AS (
            -- An id that only one end carries says nothing if the other end may lack it.
            SELECT subject_id, is_admission, time, latest,
                CASE WHEN bool_or(is_admission) OVER own AND NOT bool_and(is_admission) OVER own
                    OR bool_and(stay_id NOTNULL) OVER (PARTITION BY subject_id)
                THEN stay_id END AS id
            FROM marked WINDOW own AS (PARTITION BY subject_id, stay_id)
        ), counted AS (
            SELECT *, count(*) AS copies FROM identified GROUP BY ALL
        )
        SELECT subject_id, is_admission, time, latest,
            -- Some sources write every admission more than once.
            if(is_admission, copies // min(copies) OVER (PARTITION BY is_admission), 1) AS stays,
            dense_rank() OVER (ORDER BY subject_id, id) AS owner,
            row_number() OVER (ORDER BY subject_id, id, time, latest, is_admission) AS position
        FROM counted, range(if(is_admission, 1, copies))""")


def _paired(db: Connection) -> str:
    # Most owners have one stay, which needs no search.
    db.execute("""
        CREATE OR REPLACE TABLE plain_pairs AS
        SELECT owner, min(position) AS opened, max(position) AS closed FROM ends GROUP BY owner
        HAVING count(*) = 2 AND arg_min(is_admission, position)
            AND NOT arg_max(is_admission, position)""")
    ends = db.execute("""
        SELECT owner, is_admission, position, epoch_us(time), epoch_us(latest), stays
        FROM ends ANTI JOIN plain_pairs USING (owner) ORDER BY position""").fetchall()
    pairs: list[tuple[int, int]] = []
    for _, own in groupby(ends, key=lambda end: end[0]):
        admissions: list[End] = []
        discharges: list[End] = []
        for _, is_admission, *end in own:
            (admissions if is_admission else discharges).append(End(*end))
        pairs += pair_ends(admissions, discharges)
    opened, closed = (numbers_list(pair[end] for pair in pairs) for end in (0, 1))
    return f"""
        SELECT opening.subject_id, opening.time AS start, max(opening.latest) AS latest_start,
            max(CASE WHEN closing.time NOTNULL THEN greatest(closing.time, opening.time) END)
                AS discharge,
            max(closing.latest) AS finish
        FROM (
            SELECT opened, closed FROM plain_pairs
            UNION ALL SELECT unnest({opened}), unnest({closed}))
        JOIN ends opening ON opening.position = opened
        LEFT JOIN ends closing ON closing.position = closed
            AND closing.time <= opening.time + {LONGEST_STAY}
        GROUP BY ALL"""


def _joined(stays: str) -> str:
    """An open stay swallows no later one, but a stay that it joins is open too."""
    return f"""
        SELECT subject_id, min(start) AS start,
            arg_min(latest_start > start, start) AS starts_on_date,
            CASE WHEN bool_and(finish NOTNULL) THEN max(discharge) END AS discharge,
            CASE WHEN bool_and(finish NOTNULL) THEN max(finish) END AS finish
        FROM (
            SELECT *, count_if(is_first) OVER (PARTITION BY subject_id ORDER BY start) AS stay
            FROM (
                SELECT *, (latest_start < max(discharge) OVER (
                    PARTITION BY subject_id ORDER BY start
                    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                )) IS NOT TRUE AS is_first
                FROM ({stays})))
        GROUP BY subject_id, stay"""


def pair_ends(admissions: Sequence[End], discharges: Sequence[End]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each admission and its discharge, given both in order of time.

    An admission takes the first free discharge that can lie between it and the next admission. A
    join cannot do this: with dates alone, one stay's discharge and the next one's admission share
    a stamp. A discharge that is left over closes the latest stay that is still open, since two
    stays then overlapped. Such a stay is yielded twice: first as open, and then as closed.
    """
    free, still_open = deque(discharges), list[End]()
    for number, admission in enumerate(admissions, 1):
        following = admissions[number] if number < len(admissions) else End(0, inf, inf)
        start = admission.earliest
        while free and free[0].latest < start:
            free.popleft()
        # A discharge that may precede the admission yields to one that no later stay can claim.
        while len(free) > 1 and free[0].earliest <= start and free[1].latest < following.earliest:
            free.popleft()
        still_open += [admission] * admission.stays
        if not free or free[0].earliest > following.latest:
            yield admission.position, NO_DISCHARGE
            continue
        taken = free.popleft()
        yield still_open.pop().position, taken.position
        while still_open and free and free[0].latest <= following.earliest:
            spare = free.popleft()
            # Two discharges on one day may be two records of the same one.
            is_another = spare.earliest // DAY > taken.earliest // DAY
            if is_another and spare.earliest <= still_open[-1].earliest + LONGEST_OVERLAP:
                taken = spare
                yield still_open.pop().position, taken.position
