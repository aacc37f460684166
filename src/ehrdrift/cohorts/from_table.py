"""Candidate samples from a table: each row, with the label that it holds or implies."""

from datetime import timedelta

from ehrdrift.cohorts.coverage import given_ends
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.redefinition import FORMER
from ehrdrift.cohorts.table_labels import given_labels
from ehrdrift.cohorts.table_onsets import onset_labels
from ehrdrift.sources.cells import id_type, refuse_rounded_ids
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import literal, scalar
from ehrdrift.study.tasks import ColumnTask, LabelColumn

LABEL_COLUMNS = ("label", "stay_label", "onset", "before_onset", "at_risk")
"""What each definition gives. A row is at risk if it is surely before the onset."""


def table_samples(records: TableRecords, task: ColumnTask, key: str) -> Funnel:
    _create_given(records, task)
    labels = {"": _labels(records, task, task.within, key, "")}
    if task.formerly:
        labels[FORMER] = _labels(records, task.formerly, task.within, f"{key}.formerly", FORMER)
    funnel = Funnel(
        records.db, key, "rows in the table", _candidates(records, task, list(labels.values()))
    )
    if records.data.query:
        funnel.precede("rows in the files", *records.before_query(), renamed="returned by `query`")
    if records.data.covers:
        funnel.keep(
            "dated within `covers`", "origin NOT IN (SELECT origin FROM given WHERE outside)"
        )
    funnel.keep("has a time", "prediction_time NOTNULL")
    if records.data.subject:
        funnel.keep("has a patient id", "subject_id NOTNULL")
    if records.data.stay not in (None, records.data.subject):
        funnel.keep("has a stay id", "stay_id NOTNULL")
    if task.has_onset:
        before, at_risk = (
            " OR ".join(prefix + name for prefix in labels) for name in ("before_onset", "at_risk")
        )
        funnel.keep("outcome has not happened yet", before)
        if scalar(records.db, f"SELECT bool_or(NOT ({at_risk})) FROM samples"):
            funnel.keep("not dated the same as the onset", at_risk)
    return funnel


def _create_given(records: TableRecords, task: ColumnTask) -> None:
    """Create `given`: each row's ids and times. Its `moment` is the latest that it may be from."""
    db, data = records.db, records.data
    subject, stay_id, stay = "NULL", "NULL", "origin"
    if data.stay:
        stay_id = records.text(data.stay, "data.stay")
        refuse_rounded_ids(db, "rows", stay_id, "data.stay")
        stay = "if(stay_id IS NULL, origin, min(origin) OVER (PARTITION BY subject, stay_id))"
    if data.subject:
        text = records.text(data.subject, "data.subject")
        subject = f"{text}::{id_type(db, 'rows', text, 'data.subject')}"
    times = records.times(data.time, "data.time", "times", in_full=task.has_onset)
    outside = "false"
    if data.covers:
        first, last = map(literal, given_ends(data.covers))
        outside = f"time < {first} OR time >= {last}"
    # Without its time, such a row moves neither its stay nor the end of the table.
    times = f"""
        SELECT * REPLACE (if(outside, NULL, time) AS time, if(outside, NULL, until) AS until)
        FROM (SELECT *, {outside} AS outside FROM ({times}))"""
    date_only = "time::TIME = TIME '00:00:00'"
    if task.has_onset and not scalar(db, f"SELECT bool_and({date_only}) FROM times"):
        date_only = "until > time + INTERVAL 1 DAY"  # among hourly rows, midnight is just an hour
    db.execute(f"""
        CREATE TABLE given AS
        SELECT *, {stay} AS stay, if({date_only}, until, time) AS moment,
            {"count(*) OVER (PARTITION BY subject, time) > 1" if data.subject else "true"} AS tied
        FROM (
            SELECT file_row_number AS origin, {subject} AS subject, {stay_id} AS stay_id FROM rows
        ) JOIN ({times}) USING (origin)""")


def _labels(
    records: TableRecords, column: LabelColumn, within: timedelta | None, key: str, prefix: str
) -> str:
    if column.onset and within:
        query = onset_labels(records, column.onset, within, f"{key}.onset", prefix)
    else:
        query = given_labels(records, column, key)
    return (
        f"SELECT origin, {', '.join(f'{c} AS {prefix}{c}' for c in LABEL_COLUMNS)} FROM ({query})"
    )


def _candidates(records: TableRecords, task: ColumnTask, labels: list[str]) -> str:
    if records.data.subject:
        # The content, which holds the label, only breaks ties, so sampling does not follow it.
        identity = """concat(epoch_us(time), '#',
            row_number() OVER (PARTITION BY subject, time ORDER BY content))"""
        subject_id = "subject"
    else:
        identity = """concat(epoch_us(time), '#', content, '#',
            row_number() OVER (PARTITION BY time, content))"""
        subject_id = "(md5_number_lower(identity) >> 1)::BIGINT"
    contents = "SELECT origin, 0 AS content FROM given"
    if scalar(records.db, "SELECT bool_or(tied) FROM given"):
        contents = records.fingerprints("SELECT origin FROM given WHERE tied")
    date, until, known_at = "time", "until", f"moment + {literal(task.within or timedelta(0))}"
    if records.data.stay:
        date, until = "min(time) OVER own", "min(given.until) OVER own"
        known_at = "max(moment) OVER own" if task.within is None else known_at
    return f"""
        SELECT origin, stay, stay_id, {identity} AS identity, {subject_id} AS subject_id,
            time AS prediction_time, {date} AS date, {until} AS until, {known_at} AS known_at,
            COLUMNS('label$|onset$|at_risk$')
        FROM given LEFT JOIN ({contents}) USING (origin)
        {" ".join(f"LEFT JOIN ({query}) USING (origin)" for query in labels)}
        WINDOW own AS (PARTITION BY stay)"""
