import pytest

from clinical.bedside import STAY_HOURS, at, meds_data, onsets
from ehrdrift.errors import StudyError
from hospitals import labels, run_data


def check(folder, task, cases, **data):
    found = onsets(folder, task, {name: events for name, (events, _) in cases.items()}, **data)
    assert found == {name: hour for name, (_, hour) in cases.items() if hour is not None}


def creatinine(values, unit="mg/dL"):
    return [at(hour, "creatinine", value, unit) for hour, value in values.items()]


def test_rolling_kidney_injury(tmp_path):
    cases = {
        "rise of 0.3": (creatinine({1: 1.1, 49: 1.4}), 49),
        "rise of 26.5": (creatinine({1: 100, 9: 126, 20: 126.5}, "umol/L"), 20),
        "too slow": (creatinine({1: 1.1, 50: 1.4}), None),
        "half as much again": (creatinine({1: 0.8, 169: 1.2}), 169),
        "over a week": (creatinine({1: 0.8, 170: 1.2}), None),
        "after a dip": (creatinine({1: 2, 5: 1.5, 9: 1.8}), 9),
        "chronic": (creatinine({1: 6, 9: 6.2}), None),
        "same time": (creatinine({1: 1}) + creatinine({1: 2, 9: 1.6}), None),
        "before admission": (creatinine({-30: 1, -5: 2}), -5),
        "after discharge": (creatinine({290: 1, 301: 2}), None),
    }
    check(tmp_path, {"outcome": "aki"}, cases)


def test_fixed_baseline(tmp_path):
    cases = {
        "slow": (creatinine({1: 1.1, 250: 1.4}), 250),
        "after a dip": (creatinine({1: 2, 5: 1.5, 9: 1.8}), None),
        "last before admission": (creatinine({-90: 0.5, -9: 1, 1: 1.2, 9: 1.3}), 9),
        "too long before": (creatinine({-170: 0.5, 1: 1.2}), None),
    }
    check(tmp_path, {"outcome": "aki", "baseline": "fixed"}, cases)


def test_stages(tmp_path):
    patients = {
        "steps": creatinine({1: 0.7, 2: 1.3, 3: 1.4, 4: 2.0, 5: 2.1}),
        "high": creatinine({1: 3.8, 2: 4.0, 3: 4.1}),
    }
    assert onsets(tmp_path, {"outcome": "aki", "stage": 2}, patients) == {"steps": 3, "high": 3}
    assert onsets(tmp_path, {"outcome": "aki", "stage": 3}, patients) == {"steps": 5, "high": 3}


def test_a_result_dated_by_the_day_of_discharge_belongs_to_the_stay(tmp_path):
    cases = {
        "last day": (creatinine({270: 1, 288: 2}), STAY_HOURS + 0.5),
        "earlier day": (creatinine({5: 1, 24: 2}), 48),
    }
    check(tmp_path, {"outcome": "aki"}, cases, midnight="date_only")


def test_ventilation(tmp_path):
    def charted(*hours):
        return [at(hour, "invasive_ventilation") for hour in hours]

    cases = {
        "charted": (charted(*range(10, 60, 2)), 10),
        "lone entry": (charted(5, 19, 20), 19),
        "interrupted": ([*charted(5, 7, 8), at(6, "room_air")], 7),
        "beside oxygen": ([*charted(5, 6), at(5, "supplemental_oxygen")], 5),
        "interval": ([at(30, "invasive_ventilation", until=40)], 30),
        "on arrival": ([at(-4, "invasive_ventilation", until=40)], -4),
        "over before": ([at(-9, "invasive_ventilation", until=-4)], None),
        "after discharge": (charted(310, 311), None),
        "procedure": ([at(12, "intubation")], 12),
        "mask": ([at(5, "noninvasive_ventilation"), at(6, "noninvasive_ventilation")], None),
    }
    concepts = {"invasive_ventilation": ["invasive_ventilation", "intubation"]}
    check(tmp_path, {"outcome": "ventilation"}, cases, concepts=concepts)


def septic(culture, antibiotic, failure):
    return [at(culture, "culture"), at(antibiotic, "antibiotic"), at(failure, "platelets", 90)]


def test_sepsis_windows(tmp_path):
    cases = {
        "culture first": (septic(100, 172, 100), 100),
        "antibiotic too late": (septic(100, 173, 100), None),
        "antibiotic first": (septic(124, 100, 100), 100),
        "culture too late": (septic(125, 100, 100), None),
        "earliest culture": ([*septic(100, 110, 100), at(90, "culture")], 90),
        "failure a day later": (septic(100, 101, 124), 100),
        "failure too late": (septic(100, 101, 124.5), None),
        "failure still counts": (septic(100, 101, 29), 100),
        "failure too early": (septic(100, 101, 28), None),
        "second suspicion": (septic(10, 11, 200) + septic(190, 191, 200), 190),
        "one point": ([*septic(100, 101, 200), at(100, "platelets", 120)], None),
        "on arrival": (septic(-2, 1, 1), -2),
        "antibiotic after discharge": (septic(295, 302, 295), None),
    }
    check(tmp_path, {"outcome": "sepsis3"}, cases)


def test_cultures_with_only_a_date(tmp_path):
    cases = {
        "three days on": (septic(96, 191, 101), 96),
        "four days on": (septic(96, 193, 101), None),
        "the day before": (septic(96, 73, 75), 73),
        "two days before": (septic(96, 71, 75), None),
    }
    check(tmp_path, {"outcome": "sepsis3"}, cases, midnight="date_only")


@pytest.mark.parametrize(
    ("onset", "early", "late"), [("organ_failure", 91, 111), ("earliest", 91, 100)]
)
def test_other_onsets(tmp_path, onset, early, late):
    cases = {"early": (septic(100, 101, 90.5), early), "late": (septic(100, 101, 110.5), late)}
    check(tmp_path, {"outcome": "sepsis3", "onset": onset}, cases)


def test_no_sample_sees_the_value_behind_an_onset_at_the_end_of_its_hour(tmp_path):
    data = meds_data(tmp_path, {"a": septic(100, 101, 90.25)})
    task = {"outcome": "sepsis3", "onset": "organ_failure", "every": "30min"}
    cohort = run_data(tmp_path, data, task).cohort().dropna(subset="onset")
    assert (cohort.onset - cohort.prediction_time).min().total_seconds() == 75 * 60


def test_sepsis1_needs_two_criteria_at_once(tmp_path):
    feverish = [*septic(100, 101, 100), at(100, "temperature", 39)]
    cases = {
        "together": ([*feverish, at(105, "heart_rate", 120)], 100),
        "apart": ([*feverish, at(106, "heart_rate", 120)], None),
    }
    check(tmp_path, {"outcome": "sepsis1"}, cases)


@pytest.mark.parametrize(
    ("outcome", "concept"),
    [("sepsis1", "culture"), ("sepsis3", "antibiotic"), ("ventilation", "invasive_ventilation")],
)
def test_a_defining_concept_cannot_be_waived(tmp_path, outcome, concept):
    with pytest.raises(StudyError, match=f"needs the concept '{concept}'"):
        onsets(tmp_path, {"outcome": outcome}, {}, concepts={concept: []})


@pytest.mark.parametrize(("last_day", "label"), [("2020-03-06", 1), ("2020-03-05", None)])
def test_a_sepsis_label_waits_for_the_antibiotic(tmp_path, last_day, label):
    patients = {"later": septic(30, 31, 30), "on arrival": septic(-2, 1, 1)}
    data = meds_data(tmp_path, patients, covers=["2019-01-01", last_day])
    run = run_data(tmp_path, data, {"outcome": "sepsis3", "within": "48h"})
    assert labels(run) == {"later": [label], "bystander": [label and 0]}
