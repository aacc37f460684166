"""Candidate samples from events."""

from datetime import datetime, timedelta

from ehrdrift.cohorts.coverage import coverage
from ehrdrift.cohorts.episodes import create_episodes
from ehrdrift.cohorts.filters import apply_filters
from ehrdrift.cohorts.from_labels import label_file_samples
from ehrdrift.cohorts.from_outcomes import outcome_samples
from ehrdrift.cohorts.funnel import Funnel
from ehrdrift.cohorts.shifted_dates import anchor_to_real_years
from ehrdrift.patterns import matching
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import literal
from ehrdrift.study.base import format_duration
from ehrdrift.study.groups import DEFAULT_WINDOW, LookBack
from ehrdrift.study.tasks import LabelFileTask, OutcomeTask


def event_samples(
    records: EventRecords, task: OutcomeTask | LabelFileTask, look_back: LookBack, key: str
) -> Funnel:
    records.concepts.check_given()
    create_episodes(records, task.stay)
    covered = coverage(records, task.followed_until)
    if isinstance(task, OutcomeTask):
        funnel = outcome_samples(records, task, covered, key)
    else:
        funnel = label_file_samples(records, task, covered, key)
    if covered.start > datetime.min:
        history = _history_needed(records, look_back)
        funnel.keep(
            f"the data covers the look-back of {format_duration(history)} (`window`, `covers`)",
            f"prediction_time - {literal(history)} >= {literal(covered.start)}",
        )
    if records.data.covers:
        funnel.keep("before the end of the data", f"prediction_time < {literal(covered.end)}")
    if records.data.anchored:
        anchor_to_real_years(funnel, records)
    apply_filters(funnel, records, task, key)
    return funnel


def _history_needed(records: EventRecords, look_back: LookBack) -> timedelta:
    timed = set(records.codes_where("timed > 0")).difference(records.concepts.codes("birth"))
    defaulted = any(matching(pattern, timed) for pattern in look_back.if_timed)
    return DEFAULT_WINDOW if defaulted else look_back.longest
