"""Faults that users reported in neighbouring tools. Those without a test here have one elsewhere.

| Report | Right behaviour | Test |
|---|---|---|
| meds_etl#61 | An offset never makes a time null | here |
| PyHealth#306 | Stays are ordered by time, not by id | here |
| MIMIC_IV_MEDS#25 | A date is known at its end | features/test_windows.py: a_date_is_known_at_the_end_of_its_day |
| femr#111 | An instant is a feature or an outcome | here |
| PatientLevelPrediction#181 | Folds are by patient | models/test_models.py: each_patient_is_held_out_once_and_never_trained_on_then |
| PyHealth#1205 | Windows do not follow the label | here |
| nannyml#384 | A period of one class stops nothing | here |
| PatientLevelPrediction#590 | Recalibration keeps AUROC | analyses/test_retraining.py: given_scores_are_recalibrated_without_changing_their_ranks, and here |
| evidently#187 | New missingness is drift | analyses/test_diagnosis.py: each_kind_is_named_and_dated_though_it_begins_within_a_year |
| ACES#141 | Spelling out a code set costs no memory | here |
| MEDS_Tabular_AutoML#151 | Memory is bounded | here, and features/test_large_blocks.py |
| evidently#47 | The report does not grow with the rows | report/test_size.py |
| nannyml#450 | A clean install works | test_wheel.py |
"""  # noqa: E501

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hospitals import DEATH, DIED, labels, run_data, run_events, seen, stay
from studies import drifting_table, run_study, table_study

START, END = "2015-03-01 10:00", "2015-03-11 10:00"
GIVEN = {"vendor": {"type": "scores", "column": "risk"}}


def omop(folder, visits):
    """Visits of one patient, as (id, start, end)."""
    (export := folder / "omop").mkdir()
    (export / "person.csv").write_text("person_id,gender_concept_id,year_of_birth\n1,8507,1950\n")
    (export / "visit_occurrence.csv").write_text(
        "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,"
        "visit_end_date,visit_end_datetime\n"
        + "".join(f"{id},1,9201,{a[:10]},{a},{b[:10]},{b}\n" for id, a, b in visits)
    )
    return {"format": "omop", "path": str(export), "covers": [2000, 2030]}


def test_an_offset_never_makes_a_time_null(tmp_path):
    data = omop(tmp_path, [(1, f"{START}:00+00:00", f"{END}:00+00:00")])
    run = run_data(tmp_path, data, {"outcome": "long_stay"})
    assert (list(run.cohort().prediction_time), labels(run)) == ([pd.Timestamp(START)], {1: [1]})


def test_stays_are_ordered_by_time_not_by_id(tmp_path):
    days = {3: "2015-01-0", 1: "2015-01-2", 2: "2015-09-0"}
    visits = [(id, f"{days[id]}1 10:00:00", f"{days[id]}3 10:00:00") for id in sorted(days)]
    run = run_data(tmp_path, omop(tmp_path, visits), {"outcome": "readmission"})
    assert labels(run) == {1: [1, 0, 0]}


def test_one_instant_is_never_both_a_feature_and_the_outcome(tmp_path):
    events = [*stay(1, START, END), *stay(2, START, END)]
    events += [(1, "2015-03-02 10:00:00", "FALL"), (2, "2015-03-02 10:00:01", "FALL")]
    events += [(who, START, "SEEN") for who in (1, 2)]
    task = {"outcome": {"codes": ["FALL"]}, "at": "1d"}
    run = run_events(tmp_path, events, task, groups={"g": {"codes": ["FALL", "SEEN"]}})
    assert (labels(run), seen(run)) == ({2: [1]}, [{"SEEN": 1}])


def test_those_who_die_have_the_window_of_those_who_live(tmp_path):
    events = [*stay(1, START, END), *stay(2, START, END, DIED), (2, END, DEATH)]
    for who in (1, 2):
        events += [(who, f"2015-03-0{day} 12:00", "LAB") for day in range(1, 10)]
        events += [(who, "2015-03-02 12:00", "DIAGNOSIS//final")]
    task = {"outcome": "death", "at": "4d"}
    run = run_events(tmp_path, events, task, groups={"g": {"codes": ["LAB", "DIAGNOSIS//*"]}})
    assert (labels(run), seen(run)) == ({1: [0], 2: [1]}, [{"LAB": 4}] * 2)


def estimates(folder, table, **changes):
    study = table_study(folder, table, models=GIVEN, analyses=["decay"], groups={}, **changes)
    metrics = run_study(folder, **study).table("decay/metrics")
    return metrics.pivot(index="period", columns="metric", values="estimate")


def test_periods_of_one_class_have_no_metrics_and_the_others_do(tmp_path):
    table = drifting_table(300, years=range(2015, 2019))
    table["y"] = table.day.str[:4].map({"2016": 0, "2017": 1}).fillna(table.y).astype(int)
    metrics = ["auroc", "sensitivity", "ppv"]
    found = estimates(tmp_path, table, metrics=metrics)[metrics]
    assert found.loc[["2016", "2017"]].isna().all(axis=None)
    assert found.loc["2018"].notna().all()


def test_scores_that_a_sigmoid_would_tie_keep_their_ranks(tmp_path):
    table = drifting_table(300)
    table["risk"] = (400 * table.steady).where(table.day >= "2017", table.steady)
    last = table[table.day >= "2017"]
    found = estimates(tmp_path, table).auroc["2017"]
    assert found == pytest.approx(roc_auc_score(last.y, last.risk), abs=1e-4)


def test_spelling_out_a_code_set_costs_no_memory(tmp_path, monkeypatch):
    """A column for each code would take 16 million cells."""
    monkeypatch.setattr("ehrdrift.sql.MEMORY_LIMIT", "100MB")
    codes = [f"FALL//{number}" for number in range(400)]
    events = [event for who in range(400) for event in stay(who, START, END)]
    events += [(who, "2015-03-05 13:30", code) for who, code in enumerate(codes)]

    def cohort_and_peak(spelling):
        tracemalloc.start()
        try:
            task = {"outcome": {"codes": spelling}, "every": "1h", "within": "1d"}
            return run_events(tmp_path, events, task).cohort(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (short, short_peak), (long, long_peak) = map(cohort_and_peak, (["FALL//*"], codes))
    assert long.equals(short) and len(long) == 40_000
    assert long_peak < short_peak + 8e6


def test_windows_that_hold_more_than_the_memory_limit(tmp_path, monkeypatch):
    """Two million pairs of a sample and an event, which a median has to hold."""
    monkeypatch.setattr("ehrdrift.sql.MEMORY_LIMIT", "40MB")
    monkeypatch.setattr("ehrdrift.features.visible.WORK_IN_A_BATCH", 100_000)
    times = pd.date_range("2015-02-27", periods=199, freq="7min") + pd.Timedelta("1s")
    events = [event for who in range(42) for event in stay(who, START, END)]
    events += [(who, time, "LAB", n) for who in range(42) for n, time in enumerate(times)]
    task, group = {"outcome": "death", "every": "1h"}, {"codes": "LAB", "values": "median"}
    run = run_events(tmp_path, [*events, (99, END, DEATH)], task, groups={"g": group})
    assert np.array_equal(run.features("g")["LAB", "median"], np.full(42 * 240, 99))
