"""Features from the events known in a window (t - w, t] before each prediction."""

from dataclasses import replace
from typing import NamedTuple

from ehrdrift.errors import StudyError, listed
from ehrdrift.features.entries import Entries
from ehrdrift.features.layout import Layout
from ehrdrift.features.steps import as_sequences, create_steps
from ehrdrift.features.visible import Visible
from ehrdrift.patterns import matching, matching_codes
from ehrdrift.sources.events import EventRecords
from ehrdrift.sql import is_in, scalar
from ehrdrift.study.groups import Features


class _Codes(NamedTuple):
    """A group's codes, by the features that they give."""

    births: list[str]
    static_values: list[str]
    static_flags: list[str]
    counted: list[str]
    measured: list[str]


def window_features(
    records: EventRecords, group: Features, key: str, exact: bool, samples: range
) -> Entries:
    codes = _sort_codes(records, group, key)
    records.db.execute(f"""CREATE VIEW shard AS FROM samples
        WHERE sample >= {samples.start} AND sample < {samples.stop}""")
    if group.step:
        if timeless := [*codes.births, *codes.static_values, *codes.static_flags]:
            raise StudyError(
                f"{key}: {listed(timeless)} does not change from step to step. "
                "Move it to a group without `step`."
            )
        create_steps(records.db, group.step, group.steps)
        layout = Layout(Visible(records, "steps", [group.step]))
    else:
        layout = Layout(Visible(records, "shard", group.intervals))
    if codes.births:
        layout.add_age(records.concepts.codes("birth"))
    layout.add_static(codes.static_values, "value", "max(numeric_value)")
    layout.add_static(codes.static_flags, "flag", "1")
    statistics = list(dict.fromkeys(group.values))
    layout.add_timed(codes.counted, group.occurrences or "count", codes.measured, statistics)

    is_timed = is_in("code", {*codes.counted, *codes.measured})
    lost = f"SELECT coalesce(sum(events - timed), 0) FROM codes WHERE {is_timed}"
    entries = replace(layout.fetch(exact), untimed=scalar(records.db, lost))
    return as_sequences(records.db, entries, group.steps) if group.step else entries


def _sort_codes(records: EventRecords, group: Features, key: str) -> _Codes:
    known = records.concepts.known_codes
    patterns = [code for code in group.codes if not group.optional or matching(code, known)]
    matched = set(matching_codes(patterns, known, key))
    births = matched.intersection(records.concepts.codes("birth"))
    matched -= births
    valued = matched.intersection(records.codes_where("valued > 0"))
    static = matched.intersection(records.static_codes())
    if not (births or static or group.optional):
        if not matched.intersection(records.codes_where("timed > 0")):
            raise StudyError(
                f"{key}: no matching event has a time, so none is known to precede a prediction. "
                "Give those events times in the data."
            )
        if group.values and not valued:
            raise StudyError(f"{key}: no matching event has a number. Drop `values` to count them.")
    return _Codes(
        births=sorted(births),
        static_values=sorted(static & valued),
        static_flags=sorted(static - valued),
        counted=sorted(matched - static) if group.occurrences or not group.values else [],
        measured=sorted(valued - static) if group.values else [],
    )
