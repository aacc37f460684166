"""Consecutive intervals, and the settings that describe a group."""

from datetime import timedelta

import numpy as np
import pytest
from pydantic import ValidationError

from ehrdrift.errors import StudyError
from ehrdrift.study.groups import Features, LookBack
from feature_kinds import HOUR, LABS, START, random_results, run_at
from hospitals import frame, run_csv, seen


@pytest.mark.parametrize(("last", "hours"), [("all", np.inf), ("2d", 48)])
@pytest.mark.parametrize("occurrences", ["count", "presence"])
def test_intervals_equal_pandas(tmp_path, monkeypatch, occurrences, last, hours):
    monkeypatch.setattr("ehrdrift.features.visible.WORK_IN_A_BATCH", 100)
    monkeypatch.setattr("ehrdrift.features.visible.MANY_MOMENTS", 1)
    events = random_results(np.random.default_rng(0), range(4), (-70, 30), 80)
    events += [(who, time - HOUR, "LAB//order") for who, time, *_ in events[::5]]
    moments = [(who, START + h * HOUR) for who in range(4) for h in range(0, 28, 4)]
    group = {"windows": ["4h", "1d", last], "values": ["median", "iqr"], "occurrences": occurrences}
    run = run_at(tmp_path, events, moments, {"g": LABS | group})

    table, intervals = (
        frame(events),
        {"0..4h": (0, 4), "4h..1d": (4, 24), f"1d..{last}": (24, hours)},
    )
    for sample, found in zip(run.cohort().itertuples(), seen(run), strict=True):
        own, expected = table[table.subject_id == sample.subject_id], {}
        age = (sample.prediction_time - own.time) / HOUR
        for name, (near, far) in intervals.items():
            for code, values in own[(age >= near) & (age < far)].groupby("code").numeric_value:
                expected[f"{code}:{name}"] = len(values) if occurrences == "count" else 1
                if values.count():
                    expected[f"{code}:median {name}"] = np.median(values)
                if values.count() > 1:
                    expected[f"{code}:iqr {name}"] = np.ptp(np.percentile(values, [25, 75]))
        assert found == pytest.approx(expected)


def test_code_columns_can_give_presence(tmp_path):
    group = {"code_columns": "d?", "occurrences": "presence"}
    run = run_csv(tmp_path, "day,y,d1,d2\n2015-01-01,1,A,A\n", groups={"g": group})
    assert seen(run) == [{"A": 1}]
    assert run.block("g").kinds.tolist() == ["flag"]


def test_the_look_back_covers_the_longest_bounded_interval():
    found = LookBack.of([Features(codes="A", windows=["4h", "180d", "all"])])
    assert found == LookBack(longest=timedelta(days=180))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"windows": ["7d", "4h"]}, "shortest to longest"),
        ({"windows": ["all", "4h"]}, "shortest to longest"),
        ({"windows": ["0h", "4h"]}, "window is empty"),
        ({"windows": "4h", "window": "4h"}, "not both"),
        ({"step": "1h"}, "whole steps"),
        ({"step": "0h", "window": "1d"}, "whole steps"),
        ({"step": "5h", "window": "1d"}, "whole steps"),
        ({"step": "1h", "window": "all"}, "whole steps"),
        ({"step": "1h", "window": "1y"}, "8,760 steps"),
        ({"step": "1h", "window": "1d", "quantiles": 5}, "not cut into levels"),
        ({"values": "mean", "fill": "both"}, "Set `step`"),
        ({"cuts": {"age": [65, 40]}}, "rising order"),
    ],
)
def test_settings_that_make_no_sense_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Features(**LABS, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cuts": {"Age": 65}}, "no numeric feature 'Age'.*'age'"),
        ({"window": "1d", "step": "1h"}, "MEDS_BIRTH.* without `step`"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_refused(tmp_path, keys, message):
    events = [(1, "1950-01-01", "MEDS_BIRTH"), (1, START, "LAB//a", 1)]
    with pytest.raises(StudyError, match=message):
        run_at(tmp_path, events, [(1, START)], {"g": {"codes": "*"} | keys})
