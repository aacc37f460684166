"""Labels under the rules of time, worked out by hand."""

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import DEATH, DIED, labels, left_after, run_data, run_events, stay
from studies import open_data

IN, OUT = "2015-03-01 10:00", "2015-03-05 12:00"
FALL = {"codes": ["FALL*"]}


def usual_stays(count):
    return [event for patient in range(1, count + 1) for event in stay(patient, IN, OUT)]


def test_which_deaths_belong_to_the_stay(tmp_path):
    events = [
        *usual_stays(5),
        (1, "2015-03-04 09:00", DEATH),
        (2, "2015-03-05 23:00", DEATH),  # hours after discharge
        (3, "2015-03-05", DEATH),
        (4, "2015-03-06 00:01", DEATH),
        *stay(6, IN, OUT, DIED),
        *stay(7, IN, OUT, DIED),
        (7, "2015-03-07", DEATH),
        *stay(8, IN),  # never discharged, because dead
        (8, "2015-03-03 08:00", DEATH),
        *stay(9, IN),
        *stay(10, IN, OUT),
        *stay(10, "2015-03-05 18:00", "2015-03-05 20:00"),
        (10, "2015-03-05", DEATH),
        *stay(11, IN, OUT),
        (11, "2014-01-01", DEATH),
    ]
    run = run_events(tmp_path, events, {"outcome": "death"})
    assert labels(run) == {
        **{patient: [1] for patient in (1, 2, 3, 6, 7, 8)},
        **{4: [0], 5: [0], 9: [None], 10: [0, 1]},
    }
    assert left_after(run)["alive at the prediction time"] == 11


def test_death_within_a_window_counts_after_discharge(tmp_path):
    deaths = [(1, "2015-03-31 10:00:00", DEATH), (2, "2015-03-31 10:00:01", DEATH)]
    run = run_events(tmp_path, usual_stays(2) + deaths, {"outcome": "death", "within": "30d"})
    assert labels(run) == {1: [1], 2: [0]}


def test_the_outcome_window_is_open_at_its_start_and_closed_at_its_end(tmp_path):
    times = ["01 14:00:00", "01 14:00:01", "02 14:00:00", "02 14:00:01", "01", "02"]
    events = [
        *usual_stays(7),
        *((patient, f"2015-03-{time}", "FALL") for patient, time in enumerate(times, 1)),
        (7, "2015-02-28 09:00", "FALL"),  # before the stay
        *stay(8, IN, "2015-03-01 14:00"),
    ]
    run = run_events(tmp_path, events, {"outcome": FALL, "at": "4h", "within": "24h"})
    assert labels(run) == {2: [1], 3: [1], 4: [0], 5: [1], 6: [1], 7: [0]}
    assert set(run.cohort().prediction_time) == {pd.Timestamp("2015-03-01 14:00")}
    assert list(left_after(run).values())[:4] == [8, 7, 7, 6]


def test_an_outcome_dated_the_day_of_discharge_belongs_to_the_stay(tmp_path):
    falls = [(1, "2015-03-05", "FALL"), (2, "2015-03-06", "FALL"), (3, "2015-03-05 13:00", "FALL")]
    run = run_events(tmp_path, usual_stays(3) + falls, {"outcome": FALL})
    assert labels(run) == {1: [1], 2: [0], 3: [0]}


def test_repeated_predictions_keep_their_window_if_the_admission_has_only_a_date(tmp_path):
    events = [*stay(1, "2015-03-01", "2015-03-09"), (1, "2015-03-03 09:00", "FALL")]
    events += stay(2, "2015-09-01", "2015-09-02")
    task = {"outcome": FALL, "at": "12h", "every": "12h", "within": "24h"}
    assert labels(run_events(tmp_path, events, task))[1] == [0, 0, 1, 1]


def test_a_discharge_that_is_recorded_twice_closes_no_earlier_stay(tmp_path):
    later = stay(1, "2015-06-01 10:00", "2015-06-03 10:00")
    again = (1, "2015-06-03 10:20", later[-1][2])
    events = [*stay(1, IN), *later, again, *stay(2, "2015-12-01 10:00", "2015-12-03 10:00")]
    assert labels(run_events(tmp_path, events))[1] == [None, 0]


def test_long_stay_includes_its_threshold(tmp_path):
    events = [*stay(1, IN, "2015-03-08 10:00"), *stay(2, IN, "2015-03-08 09:59"), *stay(3, IN)]
    assert labels(run_events(tmp_path, events)) == {1: [1], 2: [0], 3: [None]}


def test_readmission_counts_from_discharge_among_the_living(tmp_path):
    events = [
        *usual_stays(2),
        *stay(1, "2015-04-04 12:00", "2015-04-06 12:00"),
        *stay(2, "2015-04-04 12:01", "2015-04-06 12:00"),
        *stay(3, IN, OUT, DIED),
        *stay(4, IN),
    ]
    run = run_events(tmp_path, events, {"outcome": "readmission"})
    assert labels(run) == {1: [1, 0], 2: [0, 0]}
    assert run.cohort().prediction_time[0] == pd.Timestamp(OUT)


@pytest.mark.parametrize("covers", [None, ["2015-03-01", "2015-03-20"]])
def test_a_window_past_the_end_is_unknown_even_if_the_outcome_was_seen(tmp_path, covers):
    events = [
        *usual_stays(2),
        (1, "2015-03-02 09:00", "FALL"),
        *stay(3, "2015-03-15 10:00", "2015-03-20 10:00"),
        (3, "2015-03-16 09:00", "FALL"),
        (2, "2019-01-01", DEATH),  # from a register, which does not extend the data
    ]
    run = run_events(tmp_path, events, {"outcome": FALL, "within": "7d"}, {"covers": covers})
    assert labels(run) == {1: [1], 2: [0], 3: [None]}


def test_outcomes_until_discharge_stop_one_long_stay_early(tmp_path):
    events = [
        *stay(1, IN, "2015-03-11 10:00"),
        *stay(2, "2015-12-21 10:00", "2015-12-22 10:00"),
        *stay(3, "2015-12-22 10:00", "2015-12-23 10:00"),
        *stay(4, "2016-01-01 10:00", "2016-01-02 10:00"),
    ]
    run = run_events(tmp_path, events, data={"covers": [2015, 2015]})
    assert labels(run) == {1: [1], 2: [0], 3: [None]}


@pytest.mark.parametrize(("window", "kept"), [("10d", [3, 4]), (None, [4]), ("all", [1, 2, 3, 4])])
def test_the_look_back_must_lie_inside_the_data(tmp_path, window, kept):
    starts = [IN, "2015-03-11 09:59", "2015-03-11 10:00", "2016-03-01 10:00"]
    events = [e for who, start in enumerate(starts, 1) for e in stay(who, start, "2016-04-01")]
    groups = {"g": {"codes": "HOSPITAL_*", "window": window}}
    assert list(labels(run_events(tmp_path, events, data={"covers": None}, groups=groups))) == kept


def label_file(folder, times, values, patients):
    path = folder / "labels.parquet"
    columns = {"subject_id": patients, "prediction_time": pd.to_datetime(times)}
    pd.DataFrame(columns | {"boolean_value": values}).to_parquet(path)
    return {"labels": str(path)}


def test_a_label_file_keeps_a_stay_in_one_period(tmp_path):
    times = ["2015-12-31 09:00", "2016-01-01 09:00", "2016-06-01 09:00", "2016-06-01 09:00"]
    task = label_file(tmp_path, times, [False, True, None, True], [1, 1, 1, 99])
    run = run_events(tmp_path, stay(1, "2015-12-30 10:00", "2016-01-03 10:00"), task)
    assert labels(run) == {1: [0, 1, None]}
    assert list(run.cohort().period.astype(str)) == ["2015", "2015", "2016"]


@pytest.mark.parametrize(
    ("data", "keys", "known"),
    [
        ({"covers": None}, {}, 1),
        ({"covers": [2015, "2015-04-01"]}, {}, 2),
        ({"covers": [2015, "2015-04-01"]}, {"followed_until": "2015-03"}, 1),
        ({"covers": None}, {"followed_until": 2015}, 4),
    ],
)
def test_a_given_label_is_unknown_until_its_window_has_passed(tmp_path, data, keys, known):
    times = ["2015-03-01 12:00", "2015-03-02 00:00", "2015-03-03 00:00", "2015-03-04 12:00"]
    task = label_file(tmp_path, times, [True, False, True, False], [1, 2, 3, 4])
    events = [*usual_stays(4), (1, "2015-03-31 20:00", "VISIT")]
    run = run_events(tmp_path, events, task | {"within": "30d"} | keys, data)
    expected = [[1], [0], [1], [0]][:known] + [[None]] * (4 - known)
    assert list(labels(run).values()) == expected


def test_exact_copies_in_a_label_file_count_once(tmp_path):
    task = label_file(tmp_path, [IN] * 5, [True, False, True, None, None], [1, 2, 1, 3, 3])
    run = run_events(tmp_path, usual_stays(3), task)
    assert labels(run) == {1: [1], 2: [0], 3: [None]}
    assert list(left_after(run).items())[:2] == [
        ("labels in the file", 5),
        ("not a copy of another label", 3),
    ]


@pytest.mark.parametrize(
    ("task", "followed_until", "expected"),
    [
        ({"outcome": "death", "within": "30d"}, None, [None, None]),
        ({"outcome": "death", "within": "30d"}, "2015-03", [1, 0]),
        ({"outcome": "death", "within": "30d"}, "2015-03-30", [None, None]),
        ({"outcome": "death", "within": "2d"}, None, [0, 0]),
        ({"outcome": "death", "within": "2d"}, "2015-03-02", [None, None]),
        # No register tells of readmissions after the hospital's records have ended.
        ({"outcome": "readmission"}, 2016, [None, None]),
    ],
)
def test_a_register_may_be_followed_longer_or_less_long(tmp_path, task, followed_until, expected):
    events = [*usual_stays(2), (1, "2015-03-20", DEATH)]
    run = run_events(tmp_path, events, task | {"followed_until": followed_until}, {"covers": None})
    assert [label for [label] in labels(run).values()] == expected


def test_a_later_stay_decides_between_dates_of_death(tmp_path):
    later = ("2016-03-01 10:00", "2016-03-05 12:00")
    events = [
        *usual_stays(4),
        *(event for who in (1, 2, 3, 5) for event in stay(who, *later)),
        *((1, day, DEATH) for day in ("2015-03-10", "2016-03-20")),
        *((2, day, DEATH) for day in ("2015-03-10", "2015-06-01")),
        *((3, day, DEATH) for day in ("2016-02-28", "2018-01-01")),
        # An organ donor, whose second admission repeats the death.
        (4, OUT, DEATH),
        *stay(4, "2015-03-05 14:00", "2015-03-08 09:00", DIED),
        (4, "2015-03-08 09:00", DEATH),
        *stay(5, IN, OUT, DIED),
        (5, "2016-03-20", DEATH),
    ]
    run = run_events(tmp_path, events, {"outcome": "death", "within": "30d"})
    assert labels(run) == {1: [0, 1], 2: [0, 0], 3: [0, 0], 4: [1], 5: [0, 1]}


def test_a_label_file_needs_true_or_false(tmp_path):
    with pytest.raises(StudyError, match=r"tasks\.t\.labels.*'boolean_value' .* holds 'yes'"):
        run_events(tmp_path, usual_stays(1), label_file(tmp_path, [IN], ["yes"], [1]))


def test_the_mimic_demo_has_fifteen_hospital_deaths(tmp_path):
    data = {"format": "meds", "path": str(open_data("mimic-iv-demo-meds"))}
    assert run_data(tmp_path, data, {"outcome": "death"}).cohort().label.sum() == 15


def test_readmissions_are_unknown_once_admissions_stop_though_other_events_go_on(tmp_path):
    days = pd.date_range("2020-01-01 08:00", periods=200)
    events = [e for n, day in enumerate(days) for e in stay(n, day, day + pd.Timedelta("5h"))]
    events.append((0, pd.Timestamp("2023-01-01 09:00"), "APPOINTMENT"))
    found = labels(run_events(tmp_path, events, {"outcome": "readmission"}, {"covers": None}))
    assert (found[170], found[172], found[199]) == ([0], [None], [None])
