"""Candidate samples from stays, labelled by an outcome under the rules of time."""

from ehrdrift.cohorts.coverage import Coverage
from ehrdrift.cohorts.feeds import keep_while_recorded
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.cohorts.prediction_times import prediction_times
from ehrdrift.registry import OUTCOMES, load
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal
from ehrdrift.study.base import format_duration
from ehrdrift.study.tasks import OutcomeTask


def outcome_samples(
    records: EventRecords, task: OutcomeTask, covered: Coverage, key: str
) -> Funnel:
    for end in ("admission", "discharge"):
        records.concepts.require(f"icu_{end}" if task.stay == "icu" else end, key)
    outcome: Outcome = load(OUTCOMES[task.kind])(records, task, key)
    # Waiting as long for every stay keeps short ones from crowding out long ones at the end.
    slow_finish = f"(prediction_time + {literal(covered.long_stay)})"
    settled = outcome.settled("finish")
    slowly_settled = settled if task.at == "discharge" else outcome.settled(slow_finish)
    funnel = Funnel(
        records.db,
        key,
        "stays in the data" if task.every is None else "prediction times in the data",
        f"""WITH timed AS (
            SELECT episodes.*, onset, prediction_time
            FROM episodes JOIN ({prediction_times(records, task, key)}) USING (stay)
            LEFT JOIN ({outcome.onsets()}) USING (stay)
        )
        SELECT *, row_number() OVER (ORDER BY stay, prediction_time) AS origin,
            concat_ws('#', epoch_us(start), {"epoch_us(prediction_time)" if task.every else "NULL"})
                AS identity,
            min(prediction_time) OVER (PARTITION BY stay) AS date, date AS until,
            greatest({settled}, {slowly_settled}) AS known_at,
            CASE WHEN {settled} NOTNULL AND known_at <= {literal(covered.end)}
                THEN coalesce(onset <= {outcome.window_end("finish")}, false)::INTEGER END AS label
        FROM timed""",
    )
    _keep_those_at_risk(funnel, task, outcome)
    for concept in filter(records.concepts.codes, outcome.FEEDS):  # a waived one has no codes
        keep_while_recorded(funnel, records, concept)
    return funnel


def _keep_those_at_risk(funnel: Funnel, task: OutcomeTask, outcome: Outcome) -> None:
    if isinstance(task.every, tuple):
        funnel.keep("has a measurement to predict at", "prediction_time NOTNULL")
    if task.at == "discharge":
        funnel.keep("discharged", "finish NOTNULL")
    else:
        funnel.keep(
            f"in {'intensive care' if task.stay == 'icu' else 'hospital'} at the prediction time",
            "coalesce(finish, next_start, 'infinity') > prediction_time",
        )
    funnel.keep("alive at the prediction time", "died IS NULL OR died > prediction_time")
    funnel.keep(
        "outcome has not happened yet",
        f"""onset IS NULL OR (onset > prediction_time
            AND onset >= prediction_time + {literal(outcome.precision)})""",
    )
    if task.earliest_onset:
        funnel.keep(
            f"no onset in the first {format_duration(task.earliest_onset)}",
            f"onset IS NULL OR onset >= start + {literal(task.earliest_onset)}",
        )
    if task.gap:
        funnel.keep(
            f"at least {format_duration(task.gap)} before any onset",
            f"onset IS NULL OR onset >= prediction_time + {literal(task.gap)}",
        )
