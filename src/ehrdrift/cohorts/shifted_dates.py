"""Dates that were shifted, patient by patient, to protect their identity."""

from datetime import date

from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import Connection, first_column, scalar
from ehrdrift.study.file_formats import FileFormat

PLAINLY_FUTURE = 10  # years from now


def last_plausible_year() -> int:
    return date.today().year + PLAINLY_FUTURE


def is_shifted(db: Connection, table: str, column: str) -> bool:
    future = f"year({column}) > {last_plausible_year()}"
    return bool(scalar(db, f"SELECT 2 * count_if({future}) > count({column}) FROM {table}"))


def anchor_to_real_years(funnel: Funnel, records: EventRecords) -> None:
    """Date samples by MIMIC's `anchor_year_group`: the real years that `anchor_year` stands for.

    A stay k years after the anchor year lies k years after some year of that group. It is placed
    in the group that holds the middle of that range. Its label counts as known only when it would
    be in the last year of the range.
    """
    _create_anchors(records)
    funnel.keep("is in the patients table", "subject_id IN (SELECT subject_id FROM anchors)")
    funnel.add(
        "years_on",
        """SELECT origin, year(coalesce(start, date)) - anchor_year AS value
        FROM samples JOIN anchors USING (subject_id)""",
    )
    if records.data.anchor_year_only:
        funnel.keep("starts in the patient's anchor year (`anchor_year_only`)", "years_on = 0")
    records.db.execute("""
        CREATE OR REPLACE TABLE samples AS
        WITH placed AS (
            SELECT samples.*, anchor_year, last_year, last_year - first_year + 1 AS length,
                first_year + length * floor((years_on + length // 2) / length)::INTEGER AS nearest,
                -- No stay can lie outside the years of the database.
                greatest((SELECT min(first_year) FROM anchors),
                    least(nearest, (SELECT max(first_year) FROM anchors))) AS opens
            FROM samples JOIN anchors USING (subject_id)
        )
        SELECT * EXCLUDE (anchor_year, last_year, length, nearest, opens) REPLACE (
            make_date(opens, 1, 1)::TIMESTAMP AS date,
            make_date(opens + length, 1, 1)::TIMESTAMP AS until,
            known_at + to_years((last_year - anchor_year)::INTEGER) AS known_at
        ) FROM placed""")


def _create_anchors(records: EventRecords) -> None:
    from ehrdrift.sources.folder_tables import Folder  # slow to import, and only MIMIC needs it

    db, style = records.db, records.data if isinstance(records.data, FileFormat) else FileFormat()
    folder = Folder(db, {"patients": records.data.anchor_files()}, style)
    columns = {"subject_id": "BIGINT", "anchor_year": "INTEGER", "anchor_year_group": "VARCHAR"}
    years = r"'^\s*(\d{4})\D+(\d{4})\s*$'"
    db.execute(f"""
        CREATE TABLE anchors AS
        SELECT DISTINCT *,
            try_cast(regexp_extract(anchor_year_group, {years}, 1) AS INTEGER) AS first_year,
            try_cast(regexp_extract(anchor_year_group, {years}, 2) AS INTEGER) AS last_year
        FROM {folder.scan("patients", columns)} WHERE subject_id NOTNULL""")
    if odd := first_column(
        db,
        """SELECT DISTINCT coalesce(anchor_year_group, '') FROM anchors
        WHERE (first_year <= last_year AND anchor_year NOTNULL) IS NOT TRUE ORDER BY 1""",
    ):
        raise StudyError(
            "data: every patient needs an anchor_year and an anchor_year_group such as "
            f"'2008 - 2010', but some have {listed(odd)}. Use the patients table as downloaded."
        )
    if scalar(db, "SELECT count(*) > count(DISTINCT subject_id) FROM anchors"):
        raise StudyError("data: a patient has two anchors in the patients table. Keep one row.")
