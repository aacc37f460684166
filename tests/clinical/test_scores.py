import pytest

from clinical.bedside import at, scores
from ehrdrift.errors import StudyError

# A finding at 10:30 counts from the hour that ends at 11:00, for 24 hours.
ONE_FINDING = {
    "platelets": {150: 0, 149: 1, 100: 1, 99: 2, 50: 2, 49: 3, 20: 3, 19: 4, -5: 0},
    "bilirubin": {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 5.9: 2, 6: 3, 11.9: 3, 12: 4, 999: 0},
    "creatinine": {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 3.4: 2, 3.5: 3, 4.9: 3, 5: 4},
    "map": {70: 0, 69: 1, 0: 0},
    "gcs_total": {15: 0, 14: 1, 13: 1, 12: 2, 10: 2, 9: 3, 6: 3, 5: 4},
    "norepinephrine": {0: 0, 0.01: 3, 0.1: 3, 0.11: 4},
    "epinephrine": {0.1: 3, 0.11: 4},
    "dopamine": {5: 2, 5.1: 3, 15: 3, 15.1: 4},
    "dobutamine": {0: 0, 20: 2},
}


def check(folder, cases, **settings):
    found = scores(folder, {name: events for name, (events, _) in cases.items()}, **settings)
    assert found == {name: expected for name, (_, expected) in cases.items()}


def for_a_day(points, hour=11):
    return {hour: points, hour + 24: 0} if points else {}


def test_sofa_limits(tmp_path):
    cases = {
        f"{name} {value}": ([at(10.5, name, value)], for_a_day(points))
        for name, limits in ONE_FINDING.items()
        for value, points in limits.items()
    }
    check(tmp_path, cases)


def test_organs_add_up_and_each_takes_its_worst(tmp_path):
    events = [at(10, "platelets", 40), at(12, "platelets", 120), at(20, "bilirubin", 2)]
    cases = {
        "two organs": (events, {10: 3, 20: 5, 34: 3, 36: 2, 44: 0}),
        "before admission": ([at(-3, "creatinine", 2)], {1: 2, 21: 0}),
    }
    check(tmp_path, cases)


def test_respiration(tmp_path):
    gas, vent = at(10.5, "pao2", 90), at(8, "invasive_ventilation", until=12)
    cases = {
        "unventilated": ([gas, at(9, "fio2", 100)], for_a_day(2)),
        "ventilated": ([gas, at(9, "fio2", 100), vent], for_a_day(4)),
        "inside a longer episode": (
            [gas, at(9, "fio2", 100), vent, at(9, "invasive_ventilation", until=10)],
            for_a_day(4),
        ),
        "extubated": (
            [gas, at(9, "fio2", 100), at(8, "invasive_ventilation", until=10)],
            for_a_day(2),
        ),
        "fraction": ([gas, at(9, "fio2", 0.5, None), vent], for_a_day(3)),
        "exactly 300": ([gas, at(9, "fio2", 0.3)], for_a_day(1)),
        "stale FiO2": ([gas, at(6, "fio2", 100), vent], {}),
        "later FiO2": ([gas, at(11, "fio2", 100), vent], {}),
        "gas's own FiO2": ([gas, at(9, "fio2", 100), at(10.5, "fio2_gas", 25)], for_a_day(1)),
        "kPa": ([at(10.5, "pao2", 12, "kPa"), at(9, "fio2", 25)], for_a_day(1)),
    }
    check(tmp_path, cases)


def test_circulation(tmp_path):
    pressures = [at(10.5, "sbp", 90), at(10.5, "dbp", 55)]
    dose = at(10.5, "norepinephrine", 8, "mcg/min", until=11.5)
    cases = {
        "derived pressure": (pressures, for_a_day(1)),
        "measured pressure wins": ([*pressures, at(10.2, "map", 75)], {}),
        "long infusion": ([at(10, "dopamine", 3, until=14.5)], {11: 2, 38: 0}),
        "over before the hour ends": ([at(10.1, "dopamine", 3, until=10.9)], {}),
        "light": ([dose, at(2, "weight", 100), at(5, "weight", 50)], for_a_day(4)),
        "heavy": ([dose, at(50, "weight", 200, "[lb_av]")], for_a_day(3)),
        "unweighed": ([dose], for_a_day(3)),
    }
    check(tmp_path, cases)


def test_coma_scale_from_its_parts(tmp_path):
    poor = [at(10.5, "gcs_eye", 1), at(10.5, "gcs_motor", 3)]
    cases = {
        "all parts": ([*poor, at(10.5, "gcs_verbal", 1)], for_a_day(4)),
        "missing part is normal": (poor, for_a_day(3)),
        "carried": ([*poor, at(15.5, "gcs_verbal", 1)], {11: 3, 16: 4, 40: 0}),
        "too old to carry": ([*poor, at(16.5, "gcs_verbal", 1)], {11: 3, 35: 2, 41: 0}),
        "intubated": ([*poor, at(10.5, "gcs_intubated"), at(12, "gcs_motor", 1)], {}),
        "extubated": (
            [*poor, at(10.5, "gcs_intubated"), at(12, "gcs_verbal", 4)],
            for_a_day(1, hour=12),
        ),
    }
    check(tmp_path, cases, lacking=["gcs_total"])
    assert scores(tmp_path, {"a": [at(5, "gcs_total", 3)]}, gcs=False) == {"a": {}}


def test_urine_counts_once_a_day_is_covered(tmp_path):
    def voids(volume, concept="urine"):
        return [at(hour, concept, volume) for hour in range(4, 25, 4)]

    cases = {
        "enough": (voids(90), {}),
        "little": (voids(80), for_a_day(3, hour=24)),
        "mostly irrigant": (voids(500) + voids(470, "irrigant"), for_a_day(4, hour=24)),
        "half a day": (voids(1)[:3], {}),
        "not charted for days": ([at(100, "urine", 10), at(101, "urine", 10)], {}),
    }
    check(tmp_path, cases)


def test_sirs(tmp_path):
    vital, laboratory = {11: 1, 17: 0}, for_a_day(1)
    cases = {
        "38 C": ([at(10.5, "temperature", 100.4, "[degF]")], {}),
        "36 C": ([at(10.5, "temperature", 96.8, "°F")], {}),
        "fever": ([at(10.5, "temperature", 100.5, "°F")], vital),
        "cold": ([at(10.5, "temperature", 35.9, "Cel")], vital),
        "limits": (
            [at(5, "heart_rate", 90), at(5, "respiratory_rate", 20), at(5, "wbc", 12)],
            {},
        ),
        "pulse recovers": ([at(10.5, "heart_rate", 91), at(13, "heart_rate", 80)], {11: 1, 13: 0}),
        "one point for breathing": (
            [at(10.5, "respiratory_rate", 21), at(10.5, "paco2", 31)],
            laboratory,
        ),
        "few white cells": ([at(10.5, "wbc", 3900, "/uL")], laboratory),
        "bands": ([at(10.5, "bands", 11), at(10.5, "heart_rate", 91)], {11: 2, 17: 1, 35: 0}),
    }
    check(tmp_path, cases, score="sirs")


def test_missing_concepts_are_named_together_and_can_be_waived(tmp_path):
    patients, lacking = {"a": [at(10.5, "platelets", 90)]}, ["bilirubin", "pao2", "fio2", "map"]
    with pytest.raises(StudyError, match=r"'pao2', 'bilirubin', 'fio2', 'map'.*`pao2: \[\]`"):
        scores(tmp_path, patients, lacking=lacking)
    waivers = {"bilirubin": [], "pao2": [], "map": []}
    assert scores(tmp_path, patients, lacking=lacking, concepts=waivers) == {"a": for_a_day(2)}


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (at(5, "dopamine"), "most events of the concept 'dopamine' have no number"),
        (at(5, "dopamine", 400, "ug/min"), "not per kg, so it needs the concept 'weight'"),
        (at(5, "dopamine", 5, "mL/h"), "'dopamine' have the unknown unit 'mL/h'"),
    ],
)
def test_infusions_without_a_usable_rate_are_refused(tmp_path, event, message):
    with pytest.raises(StudyError, match=message):
        scores(tmp_path, {"a": [event]})
