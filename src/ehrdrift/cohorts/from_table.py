"""Candidate samples from a table: each row, with the label that it holds or implies."""

from datetime import timedelta

from ehrdrift.cohorts.coverage import given_ends
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.redefinition import FORMER
from ehrdrift.cohorts.table_labels import given_labels
from ehrdrift.cohorts.table_onsets import onset_labels
from ehrdrift.sources.copies import exact_copies
from ehrdrift.sources.ids import id_type
from ehrdrift.sources.table import TableRecords
from ehrdrift.sql import literal, scalar
from ehrdrift.study.calendar import parse_span
from ehrdrift.study.tasks import ColumnTask, LabelColumn

NO_COPY = "not a copy of another row"
LABEL_COLUMNS = ("label", "stay_label", "onset", "before_onset", "at_risk", "set_aside")
"""What each definition gives. A row is at risk if it is surely before the onset."""
MOST_LOOK_ALIKES = 20
"""Up to so many rows that differ in nothing but their label share a fold. More are no one patient,
and a model has to learn from some of them."""


def table_samples(records: TableRecords, task: ColumnTask, key: str) -> Funnel:
    _create_given(records, task, key)
    labels = {"": _labels(records, task, task, key, "")}
    if task.formerly:
        labels[FORMER] = _labels(records, task.formerly, task, f"{key}.formerly", FORMER)
    funnel = Funnel(
        records.db, key, "rows in the table", _candidates(records, task, list(labels.values()))
    )
    if counts := records.before_query:
        renamed = "returned by `query`"
        if counts["kept"][1] < counts["held"][1]:
            funnel.precede(NO_COPY, *counts["kept"], renamed=renamed)
            renamed = NO_COPY
        funnel.precede("rows in the files", *counts["held"], renamed=renamed)
    elif scalar(records.db, "SELECT count(*) FROM copies"):
        funnel.keep(NO_COPY, "origin NOT IN (FROM copies)")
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


def _create_given(records: TableRecords, task: ColumnTask, key: str) -> None:
    """Create `given`: each row's ids and times.

    Its `moment` is the latest that it may be from, and `followed` is the end of follow-up.
    """
    db, data = records.db, records.data
    # A query's source was judged before it ran.
    copies = exact_copies(db, "rows", bool(data.subject)) if not data.query else "FROM range(0)"
    db.execute(f"CREATE TABLE copies AS {copies}")
    subject, stay_id, stay = "NULL", "NULL", "origin"
    if data.stay:
        stay_id = f"stay::{id_type(db, 'rows', 'stay', 'data.stay')}"
        stay = "if(stay_id IS NULL, origin, min(origin) OVER (PARTITION BY subject, stay_id))"
    if data.subject:
        subject = f"subject::{id_type(db, 'rows', 'subject', 'data.subject')}"
    times = records.times("time")
    outside = "false"
    if data.covers:
        first, last = map(literal, given_ends(data.covers))
        outside = f"time < {first} OR time >= {last}"
    # Without its time, such a row moves neither its stay nor the end of the table.
    times = f"""
        SELECT * REPLACE (if(outside, NULL, time) AS time, if(outside, NULL, until) AS until)
        FROM (SELECT *, {outside} AS outside FROM ({times}))"""
    date_only = "time::TIME = TIME '00:00:00'"
    if task.has_onset and not scalar(db, f"SELECT bool_and({date_only}) FROM rows"):
        date_only = "until > time + INTERVAL 1 DAY"  # among hourly rows, midnight is just an hour
    known = task.followed_until or (data.covers and data.covers[1])
    followed = literal(parse_span(known)[1]) if known else "max(moment) OVER ()"
    owners = {key: task, f"{key}.formerly": task.formerly}
    labels = " - ".join(
        {
            records.stored("hash", own.column, f"{owner}.{'onset' if own.onset else 'label'}")
            for owner, own in owners.items()
            if own
        }
    )
    db.execute(f"""
        CREATE TABLE given AS
        SELECT *, {stay} AS stay, if({date_only}, until, time) AS moment,
            {followed} AS followed
        FROM (
            SELECT origin, {subject} AS subject, {stay_id} AS stay_id,
                (one_half::HUGEINT + other_half) & {2**64 - 1} AS content,
                (content - {labels}) & {2**64 - 1} AS likeness
            FROM rows
        ) JOIN ({times}) USING (origin)""")


def _labels(
    records: TableRecords, column: LabelColumn, task: ColumnTask, key: str, prefix: str
) -> str:
    if column.onset and task.within:
        query = onset_labels(records, column.onset, task.within, f"{key}.onset", prefix)
    else:
        query = given_labels(records, column, task.within, key)
    return (
        f"SELECT origin, {', '.join(f'{c} AS {prefix}{c}' for c in LABEL_COLUMNS)} FROM ({query})"
    )


def _candidates(records: TableRecords, task: ColumnTask, labels: list[str]) -> str:
    # A copy comes last, so that the other rows are named as they would be without it.
    order = "origin IN (FROM copies), content"
    if records.data.subject:
        # The content, which holds the label, only breaks ties, so sampling does not follow it.
        identity = f"""concat(epoch_us(time), '#',
            row_number() OVER (PARTITION BY subject, time ORDER BY {order}))"""
        subject_id, fold = "subject", "NULL"
    else:
        identity = f"""concat(epoch_us(time), '#', content, '#',
            row_number() OVER (PARTITION BY time, content ORDER BY {order}))"""
        subject_id = "(md5_number_lower(identity) >> 1)::BIGINT"
        # Without the label, or the twins of a held-out case would all be missing from training.
        fold = f"""if(count_if(origin NOT IN (FROM copies)) OVER (PARTITION BY time, likeness)
            BETWEEN 2 AND {MOST_LOOK_ALIKES}, concat(epoch_us(time), '#', likeness), NULL)"""
    date, until, known_at = "time", "until", f"moment + {literal(task.within or timedelta(0))}"
    if records.data.stay:
        date, until = "min(time) OVER own", "min(given.until) OVER own"
        known_at = "max(moment) OVER own" if task.within is None else known_at
    return f"""
        SELECT origin, stay, stay_id, {identity} AS identity, {subject_id} AS subject_id,
            time AS prediction_time, {date} AS date, {until} AS until, {known_at} AS known_at,
            {fold}::VARCHAR AS look_alikes, COLUMNS('label$|onset$|at_risk$|set_aside$')
        FROM given {" ".join(f"LEFT JOIN ({query}) USING (origin)" for query in labels)}
        WINDOW own AS (PARTITION BY stay)"""
