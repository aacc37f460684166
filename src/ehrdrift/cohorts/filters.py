"""The filters that need a patient's events."""

from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import is_in, literal
from ehrdrift.study.base import format_duration
from ehrdrift.study.tasks import EventTask


def apply_filters(funnel: Funnel, records: EventRecords, task: EventTask, key: str) -> None:
    _by_age_and_length(funnel, records, task, key)
    _by_events_of_the_stay(funnel, records, task, key)
    _by_recent_events(funnel, records, task, key)


def _by_age_and_length(funnel: Funnel, records: EventRecords, task: EventTask, key: str) -> None:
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


def _by_events_of_the_stay(
    funnel: Funnel, records: EventRecords, task: EventTask, key: str
) -> None:
    def stays_with(codes: list[str], times: int) -> str:
        return f"""stay IN (
            SELECT stay FROM (SELECT DISTINCT stay, subject_id, start, finish FROM samples)
            JOIN events USING (subject_id)
            WHERE {is_in("code", codes)} AND (
                {is_in("code", records.static_codes())}
                OR (latest >= start AND time <= coalesce(finish, 'infinity')))
            GROUP BY stay HAVING count(DISTINCT coalesce(time, 'epoch')) >= {times})"""

    for name in task.exclude:
        codes = records.concepts.resolve([name], f"{key}.exclude", may_be_absent=True)
        funnel.keep(f"no {name} in the stay", f"NOT {stays_with(codes, 1)}")
    for name, times in task.min_measurements.items():
        codes = records.concepts.resolve([name], f"{key}.min_measurements")
        funnel.keep(f"at least {times} of {name} in the stay", stays_with(codes, times))


def _by_recent_events(funnel: Funnel, records: EventRecords, task: EventTask, key: str) -> None:
    if task.look_back:
        when = f"in the last {format_duration(task.look_back)}"
        recent = f"seen > prediction_time - {literal(task.look_back)}"
    else:
        when, recent = "since admission", "seen >= start"
    for name in task.requires:
        codes = records.concepts.resolve([name], f"{key}.requires")
        # Of a code that carries numbers, an entry without one is no measurement.
        filled = f"numeric_value NOTNULL OR {is_in('code', records.codes_where('valued = 0'))}"
        funnel.keep(
            f"has {name} {when}",
            f"""origin IN (
                SELECT origin FROM samples ASOF JOIN (
                    SELECT DISTINCT subject_id AS patient, known_at AS seen
                    FROM {records.known(codes)} WHERE {filled}
                ) ON subject_id = patient AND prediction_time >= seen
                WHERE {recent})""",
        )
