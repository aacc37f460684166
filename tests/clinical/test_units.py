import pytest

from clinical.bedside import at, onsets
from ehrdrift.clinical.units import conversion
from ehrdrift.errors import StudyError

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


def test_the_unit_comes_from_the_study_then_the_event_then_the_code(tmp_path):
    def found(events, **concept):
        concepts = {"creatinine": {"codes": ["creat*"], **concept}}
        return onsets(tmp_path, AKI, {"a": events}, lacking=["creatinine"], concepts=concepts)

    assert found(rise("mg/dL")) == {"a": 9}
    assert found(rise("mg/dL"), unit="umol/L") == {}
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
        ([], {}, "needs the concept 'creatinine'"),
    ],
)
def test_what_cannot_be_read_is_an_error(tmp_path, events, concept, message):
    concepts = {"creatinine": {"codes": ["creatinine"], **concept}}
    with pytest.raises(StudyError, match=message):
        onsets(tmp_path, AKI, {"a": events}, lacking=["creatinine"], concepts=concepts)
