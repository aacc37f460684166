"""Records that are missing never become labels of zero."""

import shutil

import pandas as pd
import pytest

from ehrdrift.errors import StudyError
from hospitals import labels, run_data, run_events, stay
from studies import open_data

CREATININE = {"concepts": {"creatinine": {"codes": ["CR"], "unit": "mg/dL"}}}
AKI = {"outcome": "aki"}


def daily_stays(measured, hours=5):
    events = []
    for patient, day in enumerate(pd.date_range("2020-01-01 08:00", periods=200)):
        events += stay(patient, day, day + pd.Timedelta("2D"))
        if measured(patient):
            events.append((patient, day + pd.Timedelta(hours=hours), "CR", 1.0))
    return events


@pytest.mark.parametrize("silent", [range(60), range(70, 130), range(140, 200), range(70, 80)])
def test_stays_in_a_long_gap_of_the_feed_are_left_out(tmp_path, silent):
    run = run_events(tmp_path, daily_stays(lambda n: n not in silent), AKI, CREATININE)
    assert set(range(200)) - set(labels(run)) == (set(silent) if len(silent) > 10 else set())


def test_scattered_stays_without_the_concept_stay_in(tmp_path):
    run = run_events(tmp_path, daily_stays(lambda n: n % 25 == 0), AKI, CREATININE)
    assert len(labels(run)) == 200


def test_a_concept_that_no_stay_has_is_an_error(tmp_path):
    with pytest.raises(StudyError, match="'creatinine', but no stay has"):
        run_events(tmp_path, daily_stays(lambda n: True, hours=-1500), AKI, CREATININE)


def test_a_result_at_midnight_does_not_turn_a_fall_into_a_rise(tmp_path):
    results = {"00:00": 1.3, "03:28": 1.4, "16:38": 1.0}
    events = stay(1, "2020-01-01 10:00", "2020-01-05 10:00")
    events += [(1, f"2020-01-02 {time}", "CR", value) for time, value in results.items()]
    assert labels(run_events(tmp_path, events, AKI, CREATININE)) == {1: [0]}


def test_nothing_in_the_stay_can_be_predicted_at_its_end(tmp_path):
    with pytest.raises(StudyError, match="sought only during the stay"):
        run_events(tmp_path, [], AKI | {"at": "discharge", "within": "7d"})


@pytest.mark.parametrize(
    ("keys", "table"), [({"stay": "icu"}, "icustays"), ({"exclude": ["obstetrics"]}, "services")]
)
def test_an_absent_table_is_named(tmp_path, keys, table):
    (tmp_path / "mimic").mkdir()
    for name in ("patients", "admissions"):
        shutil.copy(open_data("mimic-iv-demo") / f"hosp/{name}.csv.gz", tmp_path / "mimic")
    data = {"format": "mimic", "path": str(tmp_path / "mimic")}
    with pytest.raises(StudyError, match=f"the export lacks: '{table}'"):
        run_data(tmp_path, data, {"outcome": "death"} | keys)
