"""Candidate samples from a table: each row, with the label that it holds."""

from datetime import timedelta

from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.redefinition import FORMER
from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.cells import id_type
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import first_column, is_in, literal, scalar
from ehrdrift.study.tasks import ColumnTask, LabelColumn

YES, NO = {"1", "true", "yes", "t", "y"}, {"0", "false", "no", "f", "n"}


def table_samples(records: TableRecords, task: ColumnTask, key: str) -> Funnel:
    labels = {"": _label(records, task, key)}
    if task.formerly:
        labels[FORMER] = _label(records, task.formerly, f"{key}.formerly")
    columns = ", ".join(
        f"{label} AS {prefix}label, {label} AS {prefix}stay_label, NULL::TIMESTAMP AS {prefix}onset"
        for prefix, label in labels.items()
    )
    if records.data.subject:
        text = records.text(records.data.subject, "data.subject")
        subject = f"{text}::{id_type(records.db, 'rows', text)}"
        # The content, which holds the label, only breaks ties, so sampling does not follow it.
        identity = """concat(epoch_us(time), '#',
            row_number() OVER (PARTITION BY subject, time ORDER BY content))"""
        subject_id = "subject"
    else:
        subject = "NULL"
        identity = """concat(epoch_us(time), '#', content, '#',
            row_number() OVER (PARTITION BY time, content))"""
        subject_id = "(md5_number_lower(identity) >> 1)::BIGINT"
    records.db.execute(f"""
        CREATE TABLE given AS
        SELECT *, count(*) OVER (PARTITION BY subject, time) > 1 OR subject IS NULL AS ambiguous
        FROM (
            SELECT file_row_number AS origin, {subject} AS subject, {columns} FROM rows
        ) JOIN ({records.times()}) USING (origin)""")
    contents = "SELECT origin, 0 AS content FROM given"
    if scalar(records.db, "SELECT bool_or(ambiguous) FROM given"):
        contents = records.fingerprints("SELECT origin FROM given WHERE ambiguous")
    funnel = Funnel(
        records.db,
        key,
        "rows in the table",
        f"""SELECT origin, origin AS stay, {identity} AS identity, {subject_id} AS subject_id,
            time AS prediction_time, time AS date, until,
            COLUMNS('label$|onset$'), true AS at_risk,
            -- A row dated by its year may be from that year's last day.
            if(time::TIME = TIME '00:00:00', until, time)
                + {literal(task.within or timedelta(0))} AS known_at
        FROM given LEFT JOIN ({contents}) USING (origin)""",
    )
    if records.data.query:
        funnel.precede("rows in the files", *records.before_query(), renamed="returned by `query`")
    funnel.keep("has a time", "date NOTNULL")
    if records.data.subject:
        funnel.keep("has a patient id", "subject_id NOTNULL")
    return funnel


def _label(records: TableRecords, task: LabelColumn, key: str) -> str:
    value = f"lower({records.text(task.label, f'{key}.label')})"
    found = first_column(
        records.db, f"SELECT DISTINCT {value} FROM rows WHERE {value} NOTNULL ORDER BY 1"
    )
    positive, negative = _sides(task, found, key)
    return f"CASE WHEN {is_in(value, positive)} THEN 1 WHEN {is_in(value, negative)} THEN 0 END"


def _sides(task: LabelColumn, found: list[str], key: str) -> tuple[set[str], set[str]]:
    """Which of the column's values mean that the outcome happened, and which that it did not."""
    if not task.positive:
        if strange := [value for value in found if value not in YES | NO]:
            raise StudyError(
                f"{key}: the column '{task.label}' holds {listed(strange)}, not only 1/0, "
                "true/false or yes/no. List its values under `positive` and `negative`."
            )
        return YES, NO

    def spellings(side: str, values: tuple[str, ...]) -> set[str]:
        plain = {value.strip().lower().removesuffix(".0") for value in values}
        if absent := sorted(plain.difference(found)):
            raise StudyError(
                f"{key}.{side}: {listed(absent)} is never in the column '{task.label}', "
                f"which holds {listed(found)}."
            )
        return plain

    positive = spellings("positive", task.positive)
    others = [value for value in found if value not in positive]
    if not task.negative and len(others) > 1:
        raise StudyError(
            f"{key}: the column '{task.label}' also holds {listed(others)}. "
            "List under `negative` those that mean no outcome; the rest count as unknown."
        )
    return positive, spellings("negative", task.negative) or set(others)
