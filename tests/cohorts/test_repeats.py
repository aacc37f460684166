"""Repeated predictions, ICU stays, and the filters that look at a stay's events."""

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import DEATH, DIED, labels, left_after, run_events, stay

START = pd.Timestamp("2020-03-01 10:00")
FALL = {"outcome": {"codes": ["FALL"]}}


def at(hours):
    return START + pd.Timedelta(hours=hours)


def hours_and_labels(run, patient=1):
    rows = run.cohort().query("subject_id == @patient")
    hours = (rows.prediction_time - START) / pd.Timedelta(hours=1)
    return list(zip(hours, rows.label, strict=True))


def icu(patient, start, end):
    return [(patient, at(start), "ICU_ADMISSION"), (patient, at(end), "ICU_DISCHARGE")]


FALLS_AT_5 = [*stay(1, START, at(9)), (1, at(5), "FALL"), *stay(2, START, at(3))]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1)]),
        ({"at": "90min"}, [(1.5, 0), (2.5, 0), (3.5, 1), (4.5, 1)]),
        ({"until": "3h"}, [(0, 0), (1, 0), (2, 0), (3, 1)]),
        ({"gap": "2h", "within": "3h"}, [(0, 0), (1, 0), (2, 1), (3, 1)]),
        ({"earliest_onset": "5h"}, [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1)]),
        ({"earliest_onset": "6h"}, []),
    ],
)
def test_hourly_predictions_stop_at_the_onset(tmp_path, keys, expected):
    run = run_events(tmp_path, FALLS_AT_5, FALL | {"every": "1h", "within": "2h"} | keys)
    assert hours_and_labels(run) == expected


def test_predictions_stop_before_discharge_and_all_are_counted(tmp_path):
    events = [*FALLS_AT_5, *stay(3, START, at(0.5))]
    run = run_events(tmp_path, events, FALL | {"every": "1h", "at": "1h", "within": "2h"})
    assert hours_and_labels(run, 2) == [(1, 0), (2, 0)]
    steps = left_after(run)
    assert steps["prediction times in the data"] == 8 + 2 + 1
    assert steps["in hospital at the prediction time"] == 10
    assert steps["outcome has not happened yet"] == 6


def test_a_stay_without_a_discharge_does_not_run_on_for_years(tmp_path):
    run = run_events(tmp_path, [*FALLS_AT_5, *stay(3, START)], FALL | {"every": "1h"})
    assert labels(run)[3] == [None] * 9


def test_a_stay_is_in_one_period(tmp_path):
    events = [*stay(1, "2020-12-30 10:00", "2021-01-03 09:00"), (1, "2021-01-02 12:00", "FALL")]
    cohort = run_events(tmp_path, events, FALL | {"every": "1d", "within": "1d"}).cohort()
    assert list(cohort.period) == ["2020"] * 4
    assert list(cohort.label) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("every", "hours"), [("measurement", [1, 2.5, 4]), (["LAB//A"], [1, 4]), ("creatinine", [2.5])]
)
def test_a_prediction_at_each_new_measurement(tmp_path, every, hours):
    measured = [(-1, "LAB//A"), (1, "LAB//A"), (2.5, "LAB//B"), (4, "LAB//A"), (4, "LAB//C")]
    events = [*FALLS_AT_5, *((1, at(hour), code, 1.0) for hour, code in measured)]
    data = {"concepts": {"creatinine": ["LAB//B"]}}
    run = run_events(tmp_path, events, FALL | {"every": every, "within": "1h"}, data)
    assert hours_and_labels(run) == [(hour, hour == 4) for hour in hours]
    steps = left_after(run)
    assert steps["prediction times in the data"] - steps["has a measurement to predict at"] == 1


@pytest.mark.parametrize(("keys", "hours"), [({}, [2, 3, 4]), ({"look_back": "2h"}, [0, 2, 3])])
def test_required_measurements_must_be_known_and_recent(tmp_path, keys, hours):
    pulses = [(1, at(-1), "HR", 80), (1, at(1), "HR", None), (1, at(2), "HR", 90)]
    task = FALL | {"every": "1h", "requires": ["HR"]} | keys
    run = run_events(tmp_path, [*FALLS_AT_5, *pulses], task)
    assert [hour for hour, _ in hours_and_labels(run)] == hours


def test_filters_on_what_a_stay_holds(tmp_path):
    events = [event for patient in (1, 2, 3) for event in stay(patient, START, at(48))]
    events += [(patient, at(hour), "CR", 1.0) for patient in (1, 3) for hour in (1, 20)]
    events += [(2, at(hour), "CR", 1.0) for hour in (-5, 3, 3, 60)]
    events += [(3, at(2), "SERVICE//OBS"), (1, at(-900), "SERVICE//OBS")]
    concepts = {"creatinine": ["CR"], "obstetrics": ["SERVICE//OBS"], "paediatrics": []}
    task = {"outcome": "long_stay", "min_measurements": {"creatinine": 2}}
    task["exclude"] = ["obstetrics", "paediatrics"]
    assert list(labels(run_events(tmp_path, events, task, {"concepts": concepts}))) == [1]
    with pytest.raises(StudyError, match="needs the concept 'obstetrics'"):
        run_events(tmp_path, events, task)


def test_too_many_samples_are_refused(tmp_path):
    events = [*stay(1, START, at(9000)), (1, at(5), "FALL")]
    with pytest.raises(StudyError, match="32,400,000 samples"):
        run_events(tmp_path, events, FALL | {"every": "1s"})


ICU_DEATHS = [
    *(*stay(1, START, at(30), DIED), *icu(1, 2, 30)),  # in the unit
    *(*stay(2, START, at(100), DIED), *icu(2, 2, 30)),  # later, on the ward
    *(*stay(3, START, at(60)), *icu(3, -1, 30), (3, at(120), DEATH)),  # at home
    *(*stay(4, START, at(400)), *icu(4, 2, 4), *icu(4, 50, 200)),  # the first is too short
    *stay(5, START, at(20), DIED),  # never in the unit
]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [1, 0, 0, 0]),
        ({"in_hospital": True}, [1, 1, 0, 0]),
        ({"within": "7d"}, [1, 1, 1, 0]),
        ({"within": "7d", "in_hospital": True}, [1, 1, 0, 0]),
        ({"within": "2d", "in_hospital": True}, [1, 0, 0, 0]),
        ({"outcome": "long_stay", "at_least": "3d"}, [0, 0, 0, 1]),
    ],
)
def test_icu_stays(tmp_path, keys, expected):
    run = run_events(tmp_path, ICU_DEATHS, {"outcome": "death", "stay": "icu", "at": "4h"} | keys)
    assert labels(run) == {patient: [label] for patient, label in enumerate(expected, start=1)}
    assert hours_and_labels(run, 4)[0][0] == 54


def test_short_stays_at_the_end_of_the_data_do_not_count_as_stays_while_long_ones_cannot(tmp_path):
    days = pd.date_range("2020-01-01 10:00", "2020-12-31 10:00")
    events = [(0, START, "FALL")]
    for patient, start in enumerate(days):
        events += stay(patient, start, start + pd.Timedelta(days=10 if patient % 2 else 1))
    task = FALL | {"every": "1d", "within": "1d"}
    cohort = run_events(tmp_path, events, task, {"covers": [2019, 2020]}).arrays()
    starts = pd.Series(cohort.stay_label).groupby(cohort.stay).first()
    assert starts.notna().is_monotonic_decreasing
    assert 9 <= starts.isna().sum() <= 12
