"""A feature sees (t - w, t], and nothing that is known later."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ehrdrift.errors import StudyError
from hospitals import BIRTH, frame, run_csv, run_events, seen, stay

NOW = pd.Timestamp("2015-03-10 10:00:30")
STAY = stay(1, NOW, "2015-03-15 12:00")
STATISTICS = ["min", "max", "first", "last", "mean", "sd", "slope"]
LABS = {"codes": "LAB//*", "window": "2d"}


def features(folder, events, group, **study):
    return seen(run_events(folder, events, groups={"g": group}, **study))


def test_the_look_back_is_open_at_its_start_and_closed_at_its_end(tmp_path):
    seconds = {"too_old": -172800, "oldest": -172799, "now": 0, "future": 1}
    events = [(1, NOW + pd.Timedelta(seconds=s), f"LAB//{name}") for name, s in seconds.items()]
    assert features(tmp_path, STAY + events, LABS) == [{"LAB//oldest": 1, "LAB//now": 1}]


@pytest.mark.parametrize(("midnight", "days"), [("date_only", "08 09"), ("exact", "09 10")])
def test_a_date_is_known_at_the_end_of_its_day(tmp_path, midnight, days):
    events = [(1, f"2015-03-{day}", f"LAB//{day}") for day in ("07", "08", "09", "10")]
    found = features(tmp_path, STAY + events, LABS, data={"midnight": midnight})
    assert found == [{f"LAB//{day}": 1 for day in days.split()}]


def test_billing_codes_are_known_at_discharge(tmp_path):
    events = [
        *STAY,
        *stay(1, "2015-04-01 10:00", "2015-04-09 10:00"),
        (1, "2015-02-01 10:00", "DIAGNOSIS//clinic"),
        (1, NOW, "DIAGNOSIS//first"),
        (1, "2015-04-01 11:00", "DIAGNOSIS//second"),
        *stay(2, "2016-01-01 10:00"),
        (2, "2016-01-01 11:00", "DIAGNOSIS//still_in"),
    ]
    group, clinic = {"codes": "DIAGNOSIS//*"}, {"DIAGNOSIS//clinic": 1}
    one = clinic | {"DIAGNOSIS//first": 1}
    both = one | {"DIAGNOSIS//second": 1}
    in_stay = {"outcome": "long_stay", "at": "1d"}
    assert features(tmp_path, events, group, task=in_stay) == [clinic, one, {}]
    assert features(tmp_path, events, group, task={"outcome": "readmission"}) == [one, both]


def test_static_codes_are_always_known_but_events_that_lost_their_time_never(tmp_path):
    events = [
        (1, "1975-03-10 10:00:30", BIRTH),
        *((1, None, code) for code in ("GENDER//F", "LAB//a", "LAB//rare", "DIAGNOSIS//x")),
        (1, None, "HEIGHT", 170),
        *[(1, NOW, "LAB//a")] * 3,
    ]
    group = {"codes": [BIRTH, "GENDER//*", "HEIGHT", "LAB//*", "DIAGNOSIS//*"]}
    assert features(tmp_path, STAY + events, group) == [
        {"age": 40, "GENDER//F": 1, "HEIGHT": 170, "LAB//a": 3}
    ]


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"codes": "LABS//*"}, r"groups\.g: .*'LABS//\*' matches no code.*'LAB//\*'"),
        (LABS | {"values": "mean"}, "no matching event has a number"),
        ({"codes": "DIAGNOSIS//*"}, "no matching event has a time"),
    ],
)
def test_a_group_with_nothing_in_it_is_an_error(tmp_path, group, message):
    with pytest.raises(StudyError, match=message):
        features(tmp_path, [*STAY, (1, NOW, "LAB//a"), (1, None, "DIAGNOSIS//x")], group)


def results(hours):
    """Lists of (hours from now, test, value)."""
    return st.lists(st.tuples(hours, st.sampled_from("ab"), st.integers(-50, 50)), min_size=8)


def as_events(drawn, patient=1, family="LAB"):
    return [(patient, NOW + pd.Timedelta(hours=h), f"{family}//{c}", v) for h, c, v in drawn]


@settings(max_examples=6)
@given(results(st.integers(-60, 10)))
def test_statistics_equal_numpy(tmp_path, drawn):
    expected = {}
    for code in "ab":
        inside = sorted((h, v) for h, c, v in drawn if c == code and -48 < h <= 0)
        if not inside:
            continue
        hours, x = np.array(inside).T
        found = {"min": x.min(), "max": x.max(), "first": x[0], "last": x[-1], "mean": x.mean()}
        if len(x) > 1:
            found["sd"] = x.std()
        if len(set(hours)) > 1:
            found["slope"] = np.polyfit(hours, x, 1)[0]
        expected |= {f"LAB//{code}:{name}": value for name, value in found.items()}
    [actual] = features(tmp_path, STAY + as_events(drawn), LABS | {"values": STATISTICS})
    assert actual == pytest.approx(expected, abs=1e-5)


@settings(max_examples=4)
@given(results(st.integers(-40, 0)), results(st.integers(1, 200)))
def test_the_future_changes_no_feature(tmp_path, past, future):
    """Two patients share a past. One has no future at all, not even a discharge."""
    events = [*STAY, *stay(2, NOW)]
    for family in ("LAB", "DIAGNOSIS"):
        events += as_events(past + future, 1, family) + as_events(past, 2, family)
    groups = {"g": LABS | {"values": STATISTICS}, "counts": {"codes": "*"}}
    run = run_events(tmp_path, events, groups=groups)
    for group in groups:
        with_future, without = seen(run, group)
        assert with_future == without != {}


def test_order_ids_shards_and_format_change_nothing(tmp_path):
    chance, events = random.Random(0), []
    for who in range(1, 9):
        start = NOW + pd.Timedelta(minutes=who)
        events += stay(who, start, start + pd.Timedelta(days=who + 3))
        drawn = [(-chance.randrange(4), "a", chance.randrange(99) / 4) for _ in range(9)]
        events += [*as_events(drawn, who), (who, None, f"SEX//{who % 2}"), (who, "2015-03-10", "X")]
    groups = {"g": LABS | {"values": STATISTICS}, "counts": {"codes": "*"}}

    def result(run):
        cohort = run.cohort().drop(columns="subject_id").to_dict()
        return cohort, run.table("attrition").to_dict(), seen(run), seen(run, "counts")

    expected = result(run_events(tmp_path, events, groups=groups))
    chance.shuffle(events)
    renamed = [(f"p{100 - who}", *rest) for who, *rest in events]
    assert result(run_events(tmp_path, renamed, data={"shards": 3}, groups=groups)) == expected
    columns = {"subject": "subject_id", "time": "time", "code": "code", "value": "numeric_value"}
    data = {"format": "events", "covers": [2000, 2030]} | columns
    text = frame(events).to_csv(index=False)
    assert (
        result(run_csv(tmp_path, text, {"outcome": "long_stay"}, data, groups=groups)) == expected
    )


def test_a_shard_may_be_empty(tmp_path):
    found = features(tmp_path, [*STAY, (1, NOW, "LAB//a")], LABS, data={"shards": 2})
    assert found == [{"LAB//a": 1}]


def test_age_comes_from_any_code_of_the_birth_concept(tmp_path):
    events = [*stay(1, "2015-03-01 10:00", "2015-03-05 10:00"), (1, "1955-03-01 10:00", "DOB")]
    events.append((2, "1960-01-01", "MEDS_BIRTH"))
    data = {"concepts": {"birth": ["MEDS_BIRTH", "DOB"]}}
    run = run_events(tmp_path, events, data=data, groups={"g": {"codes": "MEDS_BIRTH"}})
    assert seen(run) == [{"age": 60}]
