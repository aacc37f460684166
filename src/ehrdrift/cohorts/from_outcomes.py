"""Candidate samples from stays, labelled by an outcome under the rules of time."""

from datetime import timedelta

from ehrdrift.cohorts.coverage import Coverage
from ehrdrift.cohorts.feeds import keep_while_recorded
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.outcomes.base import Outcome
from ehrdrift.cohorts.prediction_times import prediction_times
from ehrdrift.cohorts.redefinition import FORMER
from ehrdrift.registry import OUTCOMES, load
from ehrdrift.sources.events import EventRecords
from ehrdrift.sources.stored import DAY_END
from ehrdrift.sql import literal
from ehrdrift.study.base import format_duration
from ehrdrift.study.tasks import OutcomeTask

Outcomes = dict[str, Outcome]
"""Each definition, by the prefix of its columns."""
ENDS_THE_DAY = f"onset = date_trunc('day', onset) + {DAY_END}"


def outcome_samples(
    records: EventRecords, task: OutcomeTask, covered: Coverage, key: str
) -> Funnel:
    for end in ("admission", "discharge"):
        records.concepts.require(f"icu_{end}" if task.stay == "icu" else end, key)
    outcomes: Outcomes = {"": load(OUTCOMES[task.kind])(records, task, key)}
    if former := task.former:
        outcomes[FORMER] = load(OUTCOMES[former.kind])(records, former, f"{key}.formerly")
    for prefix, outcome in outcomes.items():
        _create_onsets(outcome, prefix)
    funnel = Funnel(
        records.db,
        key,
        "stays in the data" if task.every is None else "prediction times in the data",
        _candidates(prediction_times(records, task, key), task, outcomes, covered),
    )
    unchanged = funnel.attrition[-1]
    for step, patients in records.ignored.items():
        funnel.attrition.append(unchanged._replace(step=step, patients_affected=patients))
    _keep_those_present(funnel, task)
    _keep_those_at_risk(funnel, outcomes)
    feeds = dict.fromkeys(concept for outcome in outcomes.values() for concept in outcome.FEEDS)
    for concept in filter(records.concepts.codes, feeds):  # a waived one has no codes
        keep_while_recorded(funnel, records, concept)
    return funnel


def _create_onsets(outcome: Outcome, prefix: str) -> None:
    """Stored at once, since the next outcome may replace the tables that its query reads."""
    db, onsets = outcome.records.db, outcome.onsets()
    is_date = "date_only" if "date_only" in db.sql(onsets).columns else ENDS_THE_DAY
    db.execute(f"""
        CREATE TABLE {prefix}onsets AS SELECT stay, onset AS {prefix}onset,
            if({outcome.counts_days} AND {is_date}, date_trunc('day', onset), onset)
                AS {prefix}counts_from
        FROM ({onsets})""")


def _candidates(times: str, task: OutcomeTask, outcomes: Outcomes, covered: Coverage) -> str:
    registered = all(outcome.outlasts_the_records for outcome in outcomes.values())
    end = literal(covered.followed if registered else min(covered.followed, covered.recorded))
    # Waiting as long for every stay keeps short ones from crowding out long ones at the end.
    slow_finish = f"(prediction_time + {literal(covered.long_stay)})"
    finishes = ["finish"] if task.at == "discharge" else ["finish", slow_finish]
    settled = [outcome.settled(finish) for outcome in outcomes.values() for finish in finishes]
    labels = (
        f"""CASE WHEN {outcome.settled("finish")} NOTNULL AND known_at <= {end}
            THEN coalesce({prefix}counts_from <= {outcome.window_end("finish")}, false)::INTEGER
            END AS {prefix}label"""
        for prefix, outcome in outcomes.items()
    )
    followed = (
        min(task.until or covered.long_stay, covered.long_stay) if task.every else timedelta(0)
    )
    in_time = f"min(known_at) OVER own + {literal(followed)} <= {end}"
    # Before any filter, so that a case stays one even if its positive samples are left out.
    stay_labels = (
        f"""CASE WHEN {in_time} AND bool_and({prefix}label NOTNULL) OVER own
            THEN max({prefix}label) OVER own END AS {prefix}stay_label"""
        for prefix in outcomes
    )
    return f"""
        WITH labelled AS (
            SELECT *, greatest({", ".join(settled)}) AS known_at, {", ".join(labels)}
            FROM episodes JOIN ({times}) USING (stay)
            {" ".join(f"LEFT JOIN {prefix}onsets USING (stay)" for prefix in outcomes)}
        )
        SELECT *, row_number() OVER (ORDER BY stay, prediction_time) AS origin,
            concat_ws('#', epoch_us(start), {"epoch_us(prediction_time)" if task.every else "NULL"})
                AS identity,
            min(prediction_time) OVER own AS date, date AS until, {", ".join(stay_labels)}
        FROM labelled WINDOW own AS (PARTITION BY stay)"""


def _keep_those_present(funnel: Funnel, task: OutcomeTask) -> None:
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


def _keep_those_at_risk(funnel: Funnel, outcomes: Outcomes) -> None:
    """With two definitions, under either of them."""
    rules = {prefix: _risk_rules(outcome, f"{prefix}onset") for prefix, outcome in outcomes.items()}
    at_risk = dict.fromkeys(outcomes, "true")
    for step in rules[""]:
        for prefix in outcomes:
            at_risk[prefix] += f" AND ({prefix}onset IS NULL OR {rules[prefix][step]})"
        funnel.keep(step, " OR ".join(at_risk.values()))
    if FORMER in outcomes:
        funnel.add("at_risk", f"SELECT origin, {at_risk['']} AS value FROM samples")
        for prefix, condition in at_risk.items():
            funnel.db.execute(f"""UPDATE samples SET {prefix}label = NULL, {prefix}stay_label = NULL
                WHERE NOT ({condition})""")


def _risk_rules(outcome: Outcome, onset: str) -> dict[str, str]:
    task, precision = outcome.task, literal(outcome.precision)
    unseen = f"{onset} > prediction_time AND {onset} >= prediction_time + {precision}"
    rules = {"outcome has not happened yet": unseen}
    if task.earliest_onset:
        step = f"no onset in the first {format_duration(task.earliest_onset)}"
        rules[step] = f"{onset} >= start + {literal(task.earliest_onset)}"
    if task.gap:
        step = f"at least {format_duration(task.gap)} before any onset"
        rules[step] = f"{onset} >= prediction_time + {literal(task.gap)}"
    return rules
