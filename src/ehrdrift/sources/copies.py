"""Finds the rows that are copies of others, among rows that were stored with fingerprints."""

import math
from pathlib import Path

from ehrdrift.sql import Connection, file_literal, scalar

PARTS = ("dating", "one_half", "other_half")
"""A row's fingerprint is three sums of its cells' hashes: of its time, and of the other columns."""
ROW = ", ".join(PARTS)
MOST_BY_CHANCE = 0.05  # of the pairs of identical rows, for them to count as copies
FEWEST_DISTINCT = 30  # rows, for it to be no chance that each comes an even number of times


def numbered_rows(file: Path) -> str:
    """A subquery for a stored file, with each row's place in it as `origin`."""
    options = "file_row_number = true, hive_partitioning = false"
    return (
        f"(SELECT *, file_row_number AS origin FROM read_parquet({file_literal(file)}, {options}))"
    )


def exact_copies(db: Connection, rows: str, name_patients: bool) -> str:
    """A query for the `origin` of each row of a table that repeats an earlier one."""
    kept = "1"
    if not name_patients:
        # Patients with few cells filled in are alike far more often than the others.
        filled = "one_half != 0 AND other_half != 0"
        kept = f"size // {_times_over(db, rows)}"
        if _exceed_chance(db, f"(FROM {rows} WHERE {filled})"):
            kept = f"if({filled}, 1, {kept})"
    return f"""
        SELECT origin FROM {rows} JOIN (
            SELECT {ROW}, count(*) AS size FROM {rows} GROUP BY ALL HAVING size > 1
        ) USING ({ROW}) QUALIFY row_number() OVER (PARTITION BY {ROW} ORDER BY origin) > {kept}"""


def repeated_across_files(rows: str) -> str:
    """A query for the `origin` of each row that another file holds at least as often.

    Identical rows within one file may be two doses, so the file with the most of them is kept.
    """
    return f"""
        SELECT origin FROM {rows} SEMI JOIN (
            SELECT {ROW}, file FROM {rows}
            SEMI JOIN (SELECT {ROW} FROM {rows} GROUP BY ALL HAVING min(file) < max(file))
                USING ({ROW})
            GROUP BY {ROW}, file
            QUALIFY row_number() OVER (PARTITION BY {ROW} ORDER BY count(*) DESC, file) > 1
        ) USING ({ROW}, file)"""


def _times_over(db: Connection, rows: str) -> int:
    """How often the whole table is there, as when an export was appended to itself."""
    groups = f"SELECT count(*) AS size FROM {rows} GROUP BY {ROW}"
    sizes = dict(db.execute(f"SELECT size, count(*) FROM ({groups}) GROUP BY size").fetchall())
    return math.gcd(*sizes) if sum(sizes.values()) >= FEWEST_DISTINCT else 1


def _exceed_chance(db: Connection, rows: str) -> bool:
    """Whether identical rows that name no patient are too many to be different patients.

    Patients who are alike by chance have many near twins: rows that match at another time, or at
    the same time in just one half of their columns. Those tell how many would match in full.
    """

    def pairs(*alike: str) -> int:
        sizes = f"SELECT count(*) AS n FROM {rows} GROUP BY ({', '.join(alike)})"
        return int(scalar(db, f"SELECT sum(n * (n - 1) // 2) FROM ({sizes})") or 0)

    dating, *halves = PARTS
    if not (both := pairs(*PARTS)):
        return False
    together, one, other = pairs(dating), *(pairs(dating, half) - both for half in halves)
    # One is added to each count, in case a half is nearly constant and so has no near twins.
    if_independent = ((one + 1) * (other + 1) - 1) / (together - both - one - other + 1)
    if_timeless = together * (pairs(*halves) - both) / (pairs() - together + 1)
    return max(if_independent, if_timeless, min(one, other)) < MOST_BY_CHANCE * both
