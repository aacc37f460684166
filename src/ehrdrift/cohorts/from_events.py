"""Candidate samples from events, under the rules of time."""

from datetime import timedelta

from ehrdrift.cohorts.episodes import Coverage, coverage, create_episodes
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.errors import StudyError
from ehrdrift.patterns import matching
from ehrdrift.registry import OUTCOMES, load
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.meds import ID_TYPES, TIME_TYPES, open_parquet, require_columns
from ehrdrift.sql import literal, scalar
from ehrdrift.study.base import format_duration
from ehrdrift.study.files import parquet_files
from ehrdrift.study.groups import DEFAULT_WINDOW, LookBack
from ehrdrift.study.tasks import EventTask, LabelFileTask, OutcomeTask


def event_samples(
    records: EventRecords, task: OutcomeTask | LabelFileTask, look_back: LookBack, key: str
) -> Funnel:
    records.concepts.check_given()
    create_episodes(records, task.stay)
    covered = coverage(records)
    if isinstance(task, OutcomeTask):
        funnel = _outcome_samples(records, task, covered, key)
    else:
        funnel = _label_file_samples(records, task, key)
    history = _history_needed(records, look_back)
    funnel.keep(
        f"the data covers the look-back of {format_duration(history)} (`window`, `covers`)",
        f"prediction_time - {literal(history)} >= {literal(covered.start)}",
    )
    if records.data.covers:
        funnel.keep("before the end of the data", f"prediction_time < {literal(covered.end)}")
    _apply_filters(funnel, records, task, key)
    return funnel


def _outcome_samples(
    records: EventRecords, task: OutcomeTask, covered: Coverage, key: str
) -> Funnel:
    for concept in ("admission", "discharge"):
        records.concepts.require(f"icu_{concept}" if task.stay == "icu" else concept, key)
    outcome: Outcome = load(OUTCOMES[task.kind])(records, task, key)
    at_discharge = task.at == "discharge"
    prediction_time = "finish" if at_discharge else f"start + {literal(task.delay)}"
    # Waiting as long for every stay keeps short ones from crowding out long ones at the end.
    slow_finish = "finish" if at_discharge else f"(prediction_time + {literal(covered.long_stay)})"
    funnel = Funnel(
        records.db,
        key,
        "stays in the data",
        f"""WITH timed AS (
            SELECT episodes.*, onset, {prediction_time} AS prediction_time
            FROM episodes LEFT JOIN ({outcome.onsets()}) USING (stay)
        )
        SELECT *, stay AS origin, epoch_us(start)::VARCHAR AS identity,
            prediction_time AS date, prediction_time AS until,
            greatest({outcome.settled("finish")}, {outcome.settled(slow_finish)}) AS known_at,
            CASE WHEN {outcome.settled("finish")} NOTNULL AND known_at <= {literal(covered.end)}
                THEN coalesce(onset <= {outcome.window_end("finish")}, false)::INTEGER END AS label
        FROM timed""",
    )
    if at_discharge:
        funnel.keep("discharged", "finish NOTNULL")
    else:
        funnel.keep(
            "in hospital at the prediction time",
            "coalesce(finish, next_start, 'infinity') > prediction_time",
        )
    funnel.keep("alive at the prediction time", "died IS NULL OR died > prediction_time")
    funnel.keep("outcome has not happened yet", "onset IS NULL OR onset > prediction_time")
    return funnel


def _label_file_samples(records: EventRecords, task: LabelFileTask, key: str) -> Funnel:
    db, where = records.db, f"{key}.labels"
    types = open_parquet(db, "label_file", parquet_files(task.labels, where), where)
    wanted = {"subject_id": ID_TYPES, "prediction_time": TIME_TYPES, "boolean_value": ("BOOLEAN",)}
    require_columns(types, wanted, where)
    id_type = scalar(db, "SELECT column_type FROM (DESCRIBE SELECT subject_id FROM events)")
    if scalar(
        db, "SELECT count(*) FROM label_file WHERE subject_id IS NULL OR prediction_time IS NULL"
    ):
        raise StudyError(f"{where}: some labels have no subject or no time. Remove those rows.")
    funnel = Funnel(
        db,
        key,
        "labels in the file",
        f"""WITH labels AS (
            SELECT try_cast(subject_id AS {id_type}) AS patient, boolean_value::INTEGER AS label,
                prediction_time::TIMESTAMP AS prediction_time,
                row_number() OVER (ORDER BY subject_id, prediction_time, boolean_value) AS origin
            FROM label_file
        ), placed AS (
            SELECT *, prediction_time <= coalesce(finish, start) AS in_stay FROM labels
            ASOF LEFT JOIN episodes ON patient = subject_id AND prediction_time >= start
        )
        SELECT origin, patient AS subject_id, prediction_time, label,
            if(in_stay, placed.stay, -origin) AS stay,
            CASE WHEN in_stay THEN start END AS start,
            CASE WHEN in_stay THEN discharge END AS discharge,
            epoch_us(prediction_time)::VARCHAR AS identity,
            min(prediction_time) OVER (PARTITION BY if(in_stay, placed.stay, -origin)) AS date,
            date AS until,
            CASE WHEN in_stay AND {task.within is None} THEN coalesce(finish, prediction_time)
                ELSE prediction_time + {literal(task.within or timedelta(0))} END AS known_at
        FROM placed""",
    )
    funnel.keep("patient is in the data", "subject_id IN (SELECT DISTINCT subject_id FROM events)")
    return funnel


def _history_needed(records: EventRecords, look_back: LookBack) -> timedelta:
    timed = set(records.codes_where("timed > 0")).difference(records.concepts.codes("birth"))
    defaulted = any(matching(pattern, timed) for pattern in look_back.if_timed)
    return DEFAULT_WINDOW if defaulted else look_back.longest


def _apply_filters(funnel: Funnel, records: EventRecords, task: EventTask, key: str) -> None:
    if task.min_age is not None or task.max_age is not None:
        records.concepts.require("birth", f"{key}: an age limit")
        funnel.add("age", records.attribute("age", key))
        funnel.keep("age is known", "age NOTNULL")
    for name, sign, years in (("at least", ">=", task.min_age), ("at most", "<=", task.max_age)):
        if years is not None:
            funnel.keep(f"aged {name} {years}", f"age::INTEGER {sign} {years}")
    for name, sign, length in (("at least", ">=", task.min_stay), ("at most", "<=", task.max_stay)):
        if length is not None:
            funnel.keep(
                f"stay of {name} {format_duration(length)}",
                f"discharge {sign} start + {literal(length)}",
            )
