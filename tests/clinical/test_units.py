import pytest

from clinical.bedside import at, meds_data, onsets
from ehrdrift.clinical.units import conversion
from ehrdrift.errors import StudyError
from hospitals import labels, run_data

AKI = {"outcome": "aki"}


@pytest.mark.parametrize(
    ("concept", "value", "unit", "expected"),
    [
        ("temperature", 212, "[degF]", 100),
        ("temperature", 37, "°C", 37),
        ("map", 70, "mm[Hg]", 70),
        ("pao2", 10, "kPa", 75.0062),
        ("platelets", 150, "10*3/uL", 150),
        ("platelets", 150, "x10^9/L", 150),
        ("wbc", 4500, "cells/mm3", 4.5),
        ("creatinine", 176.8, "\N{MICRO SIGN}mol/L", 2),
        ("bilirubin", 34.2, "umol/L", 2),
        ("heart_rate", 80, "{beats}/min", 80),
        ("urine", 0.4, "L", 400),
        ("norepinephrine", 0.1, "mcg/kg/min", 0.1),
        ("norepinephrine", 6, "ug/(kg.h)", 0.1),
        ("dopamine", 0.3, "mg/kg/hour", 5),
    ],
)
def test_spellings(concept, value, unit, expected):
    factor, offset, by_weight = conversion(concept, unit)
    assert (value * factor + offset, by_weight) == (pytest.approx(expected), False)


def rise(unit, code="creatinine"):
    """No injury in umol/L, but one if the numbers are taken for mg/dL."""
    return [at(1, code, 40, unit), at(9, code, 45, unit)]


def test_the_unit_comes_from_the_event_then_the_code_then_the_study(tmp_path):
    def found(events, **concept):
        concepts = {"creatinine": {"codes": ["creat*"], **concept}}
        return onsets(tmp_path, AKI, {"a": events}, lacking=["creatinine"], concepts=concepts)

    assert found(rise("mg/dL")) == {"a": 9}
    assert found(rise("mg/dL"), unit="umol/L") == {"a": 9}
    assert found(rise(None, "creat//umol/L"), unit="mg/dL") == {}
    assert found(rise(None), unit="umol/L") == {}
    assert found(rise("micromolar"), unit="umol/L") == {}
    assert found(rise("umol/L", "creat//mg/dL")) == {}
    assert found(rise(None, "creat//umol/L")) == {}
    assert found([at(1, "creat", 40, "umol/L"), at(5, "creat", 45, None)]) == {}


@pytest.mark.parametrize(
    ("events", "concept", "message"),
    [
        (rise(None), {}, r"have no unit.*`data.concepts.creatinine.unit: mg/dL`"),
        (rise("mmHg"), {}, "the unknown unit 'mmHg'"),
        (rise("mg/dL") + rise("umol/L") + rise(None), {}, "have no unit"),
        (rise("mg/dL"), {"unit": "kg"}, "'kg' is not a unit of creatinine"),
        ([at(1, "creatinine", 88)], {}, "most values of the concept 'creatinine' lie outside"),
        (rise("mg/dL") * 2 + [at(3, "creatinine", 88, "uM")], {"unit": "mg/dL"}, "no known unit"),
        ([], {}, "needs the concept 'creatinine'"),
    ],
)
def test_what_cannot_be_read_is_an_error(tmp_path, events, concept, message):
    concepts = {"creatinine": {"codes": ["creatinine"], **concept}}
    with pytest.raises(StudyError, match=message):
        onsets(tmp_path, AKI, {"a": events}, lacking=["creatinine"], concepts=concepts)


@pytest.mark.parametrize("concept", [{}, {"unit": "mg/dL"}])
def test_a_few_odd_units_are_ignored_and_counted(tmp_path, concept):
    patients = {f"p{n}": [at(hour, "creatinine", 1) for hour in (2, 9)] for n in range(60)}
    patients["p0"].append(at(5, "creatinine", 9, "g/24h"))
    concepts = {"creatinine": {"codes": ["creatinine"], **concept}}
    data = meds_data(tmp_path, patients, concepts=concepts, covers=[2000, 2030])
    run = run_data(tmp_path, data, AKI)
    assert labels(run)["p0"] == [0]
    affected = run.table("attrition").set_index("step").patients_affected
    assert affected["ignoring a few values of creatinine in no known unit"] == 1


def test_a_new_unit_is_not_ignored_while_it_is_still_rare(tmp_path):
    usual = [at(hour, "creatinine", 1) for hour in range(2, 102)]
    patients = {f"p{n}": [*usual, at(1000, "creatinine", 88, "uM")] for n in range(11)}
    with pytest.raises(StudyError, match="the unknown unit 'uM'"):
        onsets(tmp_path, AKI, patients)
