"""When a stay's predictions are made."""

from datetime import timedelta

from ehrdrift.cohorts.funnel import MOST_SAMPLES
from ehrdrift.errors import StudyError
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal, scalar
from ehrdrift.study.base import format_duration
from ehrdrift.study.tasks import ANY_MEASUREMENT, OutcomeTask


def prediction_times(records: EventRecords, task: OutcomeTask, key: str) -> str:
    """A query for `stay` and `prediction_time`. Each stay has a row, so that all are counted."""
    first = "finish" if task.at == "discharge" else f"start + {literal(task.delay)}"
    if task.every is None:
        return f"SELECT stay, {first} AS prediction_time FROM episodes"
    cap = f"start + {literal(task.until)}" if task.until else "NULL"
    # A stay whose discharge was never recorded must not run on for years.
    closes = "coalesce(finish, least(next_start, start + max(finish - start) OVER ()))"
    spans = f"""(SELECT stay, subject_id, {first} AS first,
        least({closes} - INTERVAL 1 MICROSECOND, {cap}) AS last FROM episodes)"""
    if isinstance(task.every, timedelta):
        _require_few_enough(records, spans, task.every, key)
        steps = f"generate_series(first, greatest(first, last), {literal(task.every)})"
        return f"SELECT stay, unnest({steps}) AS prediction_time FROM {spans}"
    if task.every == (ANY_MEASUREMENT,):
        measured = f"{records.known(records.codes_where('valued > 0'))} WHERE numeric_value NOTNULL"
    else:
        measured = records.known(records.concepts.resolve(task.every, f"{key}.every"))
    return f"""
        SELECT stay, known_at AS prediction_time FROM {spans} spans LEFT JOIN (
            SELECT DISTINCT subject_id, known_at FROM {measured}
        ) moments ON spans.subject_id = moments.subject_id AND known_at BETWEEN first AND last"""


def _require_few_enough(records: EventRecords, spans: str, every: timedelta, key: str) -> None:
    seconds = scalar(records.db, f"SELECT sum(greatest(epoch(last - first), 0)) FROM {spans}")
    if (samples := (seconds or 0) / every.total_seconds()) > MOST_SAMPLES:
        raise StudyError(
            f"{key}: `every: {format_duration(every)}` makes {samples:,.0f} samples; the most is "
            f"{MOST_SAMPLES:,}. Predict less often, or cap each stay with `until`."
        )
