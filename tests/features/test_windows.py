"""A feature sees (t - w, t], and nothing that is known later."""

import random
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ehrdrift.errors import StudyError
from feature_kinds import HOUR, KINDS, START, random_results, run_at
from hospitals import BIRTH, DEATH, frame, run_csv, run_events, seen, stay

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


@pytest.mark.parametrize("fewest", [1, 6], ids=["every moment", "crowded moments"])
def test_a_sliding_window_gives_what_pairs_do(tmp_path, monkeypatch, fewest):
    """Times are whole hours, so many events tie, and many lie on the end of an interval."""
    rng, patients = np.random.default_rng(0), range(4)
    events = random_results(rng, patients, (-40, 30), 60)
    events += random_results(rng, patients, (-40, 30), 6, "DIAGNOSIS")
    events += [(who, when - HOUR, code) for who, when, code, _ in events[::5]]  # with no number
    events += [(who, "1950-01-01", BIRTH) for who in patients]
    events += [event for who in patients for event in stay(who, START, START + 20 * HOUR)]
    events += [(0, None, "GENDER//F"), (0, START, "LAB//bare")]
    moments = [(who, START + h * HOUR) for who in patients for h in range(0, 28, 1 + 3 * who)]
    paired = run_at(tmp_path, events, moments, KINDS)
    monkeypatch.setattr("ehrdrift.features.visible.FEWEST_TO_SLIDE", fewest)
    monkeypatch.setattr("ehrdrift.features.visible.WORK_IN_A_BATCH", 200)
    slid = run_at(tmp_path, events, moments, KINDS)
    for group in KINDS:
        pd.testing.assert_frame_equal(slid.features(group), paired.features(group), rtol=1e-6)


@pytest.mark.parametrize(("window", "held"), [("24h", 8640), ("all", np.inf)])
def test_a_prediction_at_each_of_many_measurements_is_quick(tmp_path, window, held):
    """Pairing each prediction with each event that it sees takes far longer."""
    last = np.arange(30_000)
    times = NOW + pd.to_timedelta(10 * last, "s")
    events = [*STAY, (2, NOW, DEATH), *((1, t, "LAB//a", n) for n, t in enumerate(times))]
    group = LABS | {"window": window, "values": ["first", "median", "sd", "slope"]}
    task, start = {"outcome": "death", "every": "measurement"}, time.process_time()
    run = run_events(tmp_path, events, task, {"midnight": "exact"}, groups={"g": group})
    assert time.process_time() - start < 12
    first = np.maximum(last + 1 - held, 0)
    expected = {
        "first": first,
        "median": (first + last) / 2,
        "sd": np.where(last, np.sqrt(((last - first + 1) ** 2 - 1) / 12), np.nan),
        "slope": np.where(last, 360, np.nan),
    }
    features = run.features("g")
    for name, values in expected.items():
        np.testing.assert_allclose(features["LAB//a", name], values, rtol=1e-6)


def test_a_shard_may_be_empty(tmp_path):
    found = features(tmp_path, [*STAY, (1, NOW, "LAB//a")], LABS, data={"shards": 2})
    assert found == [{"LAB//a": 1}]


def test_age_comes_from_any_code_of_the_birth_concept(tmp_path):
    events = [*stay(1, "2015-03-01 10:00", "2015-03-05 10:00"), (1, "1955-03-01 10:00", "DOB")]
    events.append((2, "1960-01-01", "MEDS_BIRTH"))
    data = {"concepts": {"birth": ["MEDS_BIRTH", "DOB"]}}
    run = run_events(tmp_path, events, data=data, groups={"g": {"codes": "MEDS_BIRTH"}})
    assert seen(run) == [{"age": 60}]
