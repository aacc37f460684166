"""Candidate samples from a MEDS label file."""

from datetime import timedelta

from ehrdrift.cohorts.coverage import Coverage
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.errors import StudyError
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.meds import open_labels
from ehrdrift.sql import literal, scalar
from ehrdrift.study.files import parquet_files
from ehrdrift.study.tasks import LabelFileTask


def label_file_samples(
    records: EventRecords, task: LabelFileTask, covered: Coverage, key: str
) -> Funnel:
    """Samples also have `set_aside`: the file has a label, but follow-up was too short."""
    db, where = records.db, f"{key}.labels"
    open_labels(db, parquet_files(task.labels, where), where)
    id_type = scalar(db, "SELECT column_type FROM (DESCRIBE SELECT subject_id FROM events)")
    if scalar(
        db, "SELECT count(*) FROM label_file WHERE subject_id IS NULL OR prediction_time IS NULL"
    ):
        raise StudyError(f"{where}: some labels have no subject or no time. Remove those rows.")
    if scalar(
        db,
        """SELECT count(*) FROM (SELECT 1 FROM label_file GROUP BY subject_id, prediction_time
        HAVING min(boolean_value) != max(boolean_value))""",
    ):
        raise StudyError(
            f"{where}: one subject and time is labelled both true and false. "
            "Name the labels of a single task."
        )
    window_end = f"prediction_time::TIMESTAMP + {literal(task.within or timedelta(0))}"
    unfinished = f"{window_end} > {literal(covered.followed)}" if task.within else "false"
    funnel = Funnel(
        db,
        key,
        "labels in the file",
        f"""WITH labels AS (
            SELECT try_cast(subject_id AS {id_type}) AS patient,
                boolean_value NOTNULL AND {unfinished} AS set_aside,
                CASE WHEN NOT set_aside THEN boolean_value::INTEGER END AS label,
                row_number() OVER (PARTITION BY label_file) > 1 AS is_copy,
                prediction_time::TIMESTAMP AS prediction_time,
                row_number() OVER (ORDER BY subject_id, prediction_time, boolean_value) AS origin
            FROM label_file
        ), placed AS (
            SELECT *, prediction_time <= coalesce(finish, start) AS in_stay FROM labels
            ASOF LEFT JOIN episodes ON patient = subject_id AND prediction_time >= start
        )
        SELECT origin, patient AS subject_id, prediction_time, label, set_aside, is_copy,
            if(in_stay, placed.stay, -origin) AS stay,
            CASE WHEN in_stay THEN start END AS start,
            CASE WHEN in_stay THEN discharge END AS discharge,
            CASE WHEN in_stay THEN finish END AS finish,
            epoch_us(prediction_time)::VARCHAR AS identity,
            min(prediction_time) OVER own AS date, date AS until,
            CASE WHEN in_stay AND {task.within is None} THEN coalesce(finish, prediction_time)
                ELSE {window_end} END AS known_at,
            NULL::TIMESTAMP AS onset,
            -- The onset follows the last positive sample, so any after that come too late.
            CASE WHEN bool_and(label NOTNULL) OVER own AND prediction_time
                <= coalesce(max(prediction_time) FILTER (label = 1) OVER own, 'infinity')
                THEN max(label) OVER own END AS stay_label
        FROM placed WINDOW own AS (PARTITION BY if(in_stay, placed.stay, -origin))""",
    )
    if scalar(db, "SELECT bool_or(is_copy) FROM samples"):
        funnel.keep("not a copy of another label", "NOT is_copy")
    funnel.keep("patient is in the data", "subject_id IN (SELECT DISTINCT subject_id FROM events)")
    return funnel
