"""Pairs each admission with its discharge."""

from collections import deque
from collections.abc import Iterator, Sequence
from math import inf

from ehrdrift.sources.concepts import Concepts
from ehrdrift.sql import Connection, is_in, numbers_list

NO_DISCHARGE = -1
LONGEST_STAY = "INTERVAL 30 YEAR"  # beyond it, one end is a placeholder such as 1900 or 9999


def create_stays(db: Connection, concepts: Concepts) -> None:
    """Create `hospital` and `icu`: subject_id, start, discharge (as stamped) and finish (known)."""
    kinds = {"hospital": ("admission", "discharge"), "icu": ("icu_admission", "icu_discharge")}
    codes = [code for ends in kinds.values() for end in ends for code in concepts.codes(end)]
    db.execute(f"""
        CREATE TABLE moves AS SELECT subject_id, code, time, latest FROM events
        WHERE time NOTNULL AND {is_in("code", codes)}""")
    for kind, ends in kinds.items():
        _create_paired(db, kind, *map(concepts.condition, ends))


def _create_paired(db: Connection, stays: str, admission: str, discharge: str) -> None:
    db.execute(f"""
        CREATE OR REPLACE TABLE ends AS
        SELECT *, row_number() OVER (ORDER BY subject_id, is_admission, time) - 1 AS position,
            dense_rank() OVER (ORDER BY subject_id) AS patient
        FROM (
            SELECT DISTINCT subject_id, true AS is_admission, time, latest
            FROM moves WHERE {admission}
            UNION ALL
            SELECT subject_id, false, time, latest FROM moves WHERE {discharge}
        )""")
    ends = db.execute("""
        SELECT patient, is_admission, epoch_us(time), epoch_us(latest) FROM ends ORDER BY position
    """).fetchall()
    pairs = list(pair_ends(ends))
    opened, closed = (numbers_list(pair[end] for pair in pairs) for end in (0, 1))
    db.execute(f"""
        CREATE TABLE {stays} AS
        SELECT opening.subject_id, opening.time AS start,
            CASE WHEN closing.time NOTNULL THEN greatest(closing.time, opening.time) END
                AS discharge,
            closing.latest AS finish
        FROM (SELECT unnest({opened}) AS opened, unnest({closed}) AS closed)
        JOIN ends opening ON opening.position = opened
        LEFT JOIN ends closing ON closing.position = closed
            AND closing.time <= opening.time + {LONGEST_STAY}""")


def pair_ends(ends: Sequence[tuple[int, bool, int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each admission and its discharge.

    An end is (patient, is_admission, earliest, latest); a patient's discharges come first, then
    the admissions, each in order of time. An admission takes the first free discharge that can lie
    between it and the next admission. A join cannot do this: with dates alone, one stay's
    discharge and the next one's admission share a stamp.
    """
    free: deque[int] = deque()
    for position, (patient, is_admission, start, _) in enumerate(ends):
        if not is_admission:
            free.append(position)
            continue
        while free and (ends[free[0]][0] != patient or ends[free[0]][3] < start):
            free.popleft()
        is_last = position + 1 == len(ends) or ends[position + 1][0] != patient
        next_earliest, next_latest = (inf, inf) if is_last else ends[position + 1][2:]
        # A discharge that may precede the admission yields to one that no later stay can claim.
        while len(free) > 1 and ends[free[0]][2] <= start and ends[free[1]][3] < next_earliest:
            free.popleft()
        if free and ends[free[0]][2] <= next_latest:
            yield position, free.popleft()
        else:
            yield position, NO_DISCHARGE
