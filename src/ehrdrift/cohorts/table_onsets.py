"""Labels from a table's column of onsets, under the rules of time."""

from datetime import timedelta

from ehrdrift.cohorts.stray_dates import LAST_PLACEHOLDER_YEAR, UNIX_EPOCH
from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import Connection, first_column, literal, scalar


def onset_labels(
    records: TableRecords, column: str, within: timedelta, key: str, prefix: str
) -> str:
    """A query for the labels of the rows in `given`."""
    db, onsets, window = records.db, f"{prefix}onsets", literal(within)
    _create_onsets(records, column, within, key, onsets)
    if records.data.subject and not records.data.stay:
        _require_agreement(db, onsets, window, key)
    in_window = f"onset <= moment + {window}"
    if not within % timedelta(days=1):  # an onset with no time of day counts on the last day too
        in_window = (
            f"({in_window} OR onset = earliest + INTERVAL 1 DAY AND earliest <= time + {window})"
        )
    # Waiting as long for every stay keeps short ones from crowding out long ones at the end.
    in_time = f"min(moment) OVER own + {literal(_long_stay(db))} + {window} <= followed"
    return f"""
        WITH labelled AS (
            SELECT *, coalesce(onset > time, true) AS before_onset,
                coalesce(earliest > time AND earliest >= moment, true) AS at_risk,
                CASE WHEN moment + {window} <= followed THEN
                    coalesce(onset > time AND {in_window}, false)::INTEGER
                END AS in_window
            FROM given LEFT JOIN {onsets} USING (origin) WHERE time NOTNULL
        )
        SELECT origin, before_onset, at_risk, CASE WHEN at_risk THEN in_window END AS label,
            -- Over all its rows, so that a case stays one even if its positive rows are left out.
            CASE WHEN at_risk AND {in_time} AND bool_and(in_window NOTNULL) OVER own
                THEN max(in_window) OVER own END AS stay_label,
            -- Lead times count from `time`, but a row with only a date is from that day's end.
            onset - (moment - time) AS onset,
            coalesce(at_risk AND in_window IS NULL AND {in_window}, false) AS set_aside
        FROM labelled WINDOW own AS (PARTITION BY stay)"""


def _create_onsets(
    records: TableRecords, column: str, within: timedelta, key: str, table: str
) -> None:
    """For each row, its stay's first `onset` and the `earliest` that this may have been."""
    db, times = records.db, f"({records.times(records.stored('time', column, key))})"
    _refuse_placeholders(db, times, key)
    # Parquet and pandas write a column of dates as midnights.
    timed = _has_times_of_day(db, times)
    if timed is False and _has_times_of_day(db, "given") and within <= timedelta(days=1):
        raise StudyError(
            f"{key}: '{column}' holds only dates, and rows of the onset's own day are left out, so "
            "no row is surely positive. Make `within` longer than 1d, or give the times of day."
        )
    zoned = _are_zoned(db, times, key)
    to_utc, to_local = ("- coalesce(ahead, INTERVAL 0 DAY)", "+ coalesce(ahead, INTERVAL 0 DAY)")
    if not zoned:
        to_utc = to_local = ""
    db.execute(f"""
        CREATE TABLE {table} AS
        WITH written AS (
            SELECT origin, time {to_utc} AS earliest,
                if({bool(timed)} AND has_clock, time, until) {to_utc} AS onset
            FROM {times} WHERE time NOTNULL
        ), of_stays AS (
            SELECT stay, min(earliest) AS earliest, min(onset) AS onset
            FROM written JOIN given USING (origin) GROUP BY stay
        )
        SELECT origin, earliest {to_local} AS earliest, onset {to_local} AS onset
        FROM of_stays JOIN given USING (stay)""")


def _has_times_of_day(db: Connection, times: str) -> bool | None:
    """None for an empty column."""
    return scalar(db, f"SELECT bool_or(time::TIME != TIME '00:00:00') FROM {times}")


def _are_zoned(db: Connection, onsets: str, key: str) -> bool:
    """Whether onsets carry offsets from UTC. Without any, they are on their rows' own clock."""
    if not scalar(db, f"SELECT count(ahead) FROM {onsets}"):
        return False
    for times in (onsets, "given"):
        if scalar(db, f"SELECT bool_or(has_clock AND ahead IS NULL) FROM {times}"):
            raise StudyError(
                f"{key}: some onsets have an offset from UTC, but some times or onsets have none. "
                "Put both columns on one clock in `data.query`."
            )
    return True


def _refuse_placeholders(db: Connection, onsets: str, key: str) -> None:
    query = f"""SELECT DISTINCT time::DATE FROM {onsets} WHERE year(time) <= {LAST_PLACEHOLDER_YEAR}
        OR time::DATE = {literal(UNIX_EPOCH)} AND time < (SELECT min(time) FROM given) ORDER BY 1"""
    if found := first_column(db, query):
        raise StudyError(
            f"{key}: {listed(found)} is too long ago for an onset. "
            "If it means that there was none, list it under `data.missing`."
        )


def _require_agreement(db: Connection, onsets: str, window: str, key: str) -> None:
    """Without stays each row speaks for itself, so none may omit an onset that another tells."""
    if scalar(
        db,
        f"""SELECT count(*) FROM (FROM given ANTI JOIN {onsets} USING (origin)) blank
        SEMI JOIN (SELECT DISTINCT subject, onset FROM {onsets} JOIN given USING (origin)) told
        ON blank.subject = told.subject AND onset > moment AND onset <= moment + {window}""",
    ):
        raise StudyError(
            f"{key}: some rows have no onset, though another row of the patient has one in their "
            "window. Name the column of stays, or else of patients, under `data.stay`."
        )


def _long_stay(db: Connection) -> timedelta:
    """The 99th-percentile time from a stay's first row to its last."""
    lengths = "SELECT epoch(max(time) - min(time)) AS length FROM given GROUP BY stay"
    seconds = scalar(db, f"SELECT quantile_disc(length, 0.99) FROM ({lengths})")
    return timedelta(seconds=seconds or 0)
