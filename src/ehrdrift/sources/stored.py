"""Where a source's rows are kept, and how they are read back as events.

Standard MEDS stays in place; the rest is copied once.
"""

from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.patterns import matching_codes
from ehrdrift.sql import Connection, first_column, literal, scalar, scan, text_list
from ehrdrift.study.data import EventData, TableFolder

COPY, LINK = "events.parquet", "events.sql"
MIDNIGHTS, MOVED = "midnights.parquet", "moved.parquet"
DAY_END = "INTERVAL 1 DAY - INTERVAL 1 MICROSECOND"
ROUNDS = (4, 8, 12, 16, 20)
"""The hours of the day at which any routine that charts at midnight is as busy."""
MOST_EXCESS, FEWEST_A_ROUND = 1.25, 10


def copy_rows(db: Connection, rows: str, folder: Path) -> None:
    db.execute("SET preserve_insertion_order = false")
    db.execute(f"COPY ({rows}) TO {literal(folder / COPY)}; RESET preserve_insertion_order")


def link_rows(rows: str, folder: Path) -> None:
    (folder / LINK).write_text(rows, encoding="utf-8")


def interpret_rows(db: Connection, data: EventData, folder: Path) -> None:
    """Store which midnights are true, and which codes the study moves to another family."""
    rows = f"(FROM ({_rows(folder)}) WHERE left_out IS NULL)"
    db.execute(f"""
        COPY ({_true_midnights(rows, data)}) TO {literal(folder / MIDNIGHTS)};
        COPY ({_moved_codes(db, rows, data)}) TO {literal(folder / MOVED)}""")


def create_events(db: Connection, data: EventData, folder: Path) -> None:
    """Create the views `stored_rows` and `events`, which are in no order, and the table `moved`.

    An event's `latest` is the last moment at which it can have happened.
    """
    # A source of whole tables has applied `exact` itself, and only to the columns of times.
    exact = data.midnight == "exact" and not isinstance(data, TableFolder)
    is_date, code, joins = f"date_only AND NOT {exact}", "code", ""
    if scalar(db, f"SELECT count(*) FROM {scan(folder / MIDNIGHTS)}"):
        is_date += " AND timed_code IS NULL"
        joins += f""" LEFT JOIN {scan(folder / MIDNIGHTS)}
            ON timed_code = CASE WHEN date_only AND no_clock IS NOT TRUE THEN code END
            AND month = CASE WHEN date_only THEN date_trunc('month', time) END"""
    if data.families:
        code, joins = "coalesce(moved_to, code)", f"{joins} LEFT JOIN moved USING (code)"
    db.execute(f"""
        CREATE VIEW stored_rows AS {_rows(folder)};
        CREATE TABLE moved AS FROM {scan(folder / MOVED)};
        CREATE VIEW events AS
        SELECT subject_id, time, {code} AS code, numeric_value, unit, end_time, available, billed,
            stay AS stay_id, CASE WHEN {is_date} THEN time + {DAY_END} ELSE time END AS latest
        FROM stored_rows {joins} WHERE left_out IS NULL""")


def _rows(folder: Path) -> str:
    linked = (folder / LINK).exists()
    return (folder / LINK).read_text(encoding="utf-8") if linked else f"FROM {scan(folder / COPY)}"


def _true_midnights(rows: str, data: EventData) -> str:
    """A query for each code and month in which midnight is just another hour of charting.

    A date without a time is stamped midnight too, so even a small share of dates makes midnight
    busier than the other rounds. A month with a plain excess is set apart, and the rest are judged
    together. Only the night's round shows that a code is charted at night at all. Too few events
    prove nothing, and a date taken for a time would be seen too early.
    """
    # MIMIC and the simulated hospital say which of their stamps are dates.
    in_doubt = data.midnight == "by_code" and data.format not in ("mimic", "simulated")
    counts = ", ".join(f"count_if(hour(time) = {hour}) AS at_{hour}" for hour in ROUNDS)
    totals = ", ".join(f"sum(at_{hour}) OVER own" for hour in ROUNDS)
    return f"""
        SELECT code AS timed_code, month FROM (
            SELECT code, date_trunc('month', time) AS month, count_if(hour(time) = 0) AS midnights,
                {counts},
                count_if(hour(time) IN {ROUNDS}) / {len(ROUNDS)} AS usual
            FROM {rows}
            WHERE {in_doubt} AND no_clock IS NOT TRUE
                AND epoch_us(time) % {4 * 3_600_000_000} = 0
            GROUP BY ALL
        ) WHERE midnights <= {MOST_EXCESS} * usual + 3 * sqrt(usual + 1)
        WINDOW own AS (PARTITION BY code)
        QUALIFY midnights > 0 AND usual > 0
            AND least(list_median([{totals}]), sum(at_{ROUNDS[0]}) OVER own)
            >= greatest(sum(midnights) OVER own / {MOST_EXCESS}, {FEWEST_A_ROUND})"""


def _moved_codes(db: Connection, rows: str, data: EventData) -> str:
    wanted = f"code NOTNULL AND {bool(data.families)}"
    codes = first_column(db, f"SELECT DISTINCT code FROM {rows} WHERE {wanted}")
    moved: dict[str, str] = {}
    for family, patterns in data.families.items():
        for code in matching_codes(patterns, codes, f"data.families.{family}"):
            if code in moved:
                raise StudyError(
                    f"data.families: '{code}' matches a pattern of {family} and of another family. "
                    "Keep it in one."
                )
            moved[code] = f"{family}//{code.split('//', 1)[-1]}"
    return f"""SELECT unnest({text_list(moved)}) AS code,
        unnest({text_list(moved.values())}) AS moved_to"""
