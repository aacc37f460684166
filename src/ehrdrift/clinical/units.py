"""Converts the units that sources write to the one unit that each concept is scored in."""

import re
from typing import NamedTuple

from ehrdrift.study.builtin.common import MEASUREMENT_UNITS


class Conversion(NamedTuple):
    """Gives `value * factor + offset`, divided by the patient's weight if `by_weight`."""

    factor: float = 1
    offset: float = 0
    by_weight: bool = False


def _spellings(names: str, factor: float = 1, offset: float = 0) -> dict[str, Conversion]:
    return dict.fromkeys(names.split(), Conversion(factor, offset))


_DOSE_RATES = {
    f"{mass}{per}/{time}": Conversion(micrograms / minutes, by_weight=not per)
    for mass, micrograms in {"ng": 1e-3, "ug": 1, "mg": 1e3}.items()
    for per in ("/kg", "")
    for time, minutes in {"min": 1, "h": 60, "hr": 60, "hour": 60}.items()
}
_BY_TARGET = {
    "/min": _spellings("/min 1/min min-1 bpm beats/min breaths/min insp/min perminute"),
    "degC": _spellings("degc c cel celsius degreecelsius")
    | _spellings("degf f fahrenheit degreefahrenheit", 1 / 1.8, -32 / 1.8),
    "mmHg": _spellings("mmhg torr") | _spellings("kpa", 7.50062),
    "%": _spellings("% percent"),
    "K/uL": _spellings("k/ul thou/ul 10*3/ul 10*9/l /nl") | _spellings("/ul cells/ul 10*6/l", 1e-3),
    "mg/dL": _spellings("mg/dl") | _spellings("mg/l", 0.1),
    "kg": _spellings("kg")
    | _spellings("g", 1e-3)
    | _spellings("lb lbs lb_av lb_us", 0.45359237)
    | _spellings("oz oz_av", 0.45359237 / 16),
    "mL": _spellings("ml cc") | _spellings("l", 1000),
    "ug/kg/min": _DOSE_RATES,
}
_BY_CONCEPT = {
    "creatinine": _spellings("umol/l", 1 / 88.4) | _spellings("mmol/l", 1000 / 88.4),
    "bilirubin": _spellings("umol/l", 1 / 17.1),
    # The value itself tells a fraction from a percentage.
    **dict.fromkeys(("fio2", "fio2_gas"), _spellings("1 fraction ratio")),
}
_REWRITES = (
    (r"\{.*?\}|[\s\[\]()]", ""),
    ("mcg", "ug"),
    ("\N{GREEK SMALL LETTER MU}", "u"),
    ("\N{DEGREE SIGN}", "deg"),
    (r"^x?10[\^e*]", "10*"),
    ("mm3|cumm", "ul"),
    (r"kg\.", "kg/"),
)


def conversion(concept: str, unit: str) -> Conversion | None:
    """None if the unit is not one of this concept's."""
    if not (target := MEASUREMENT_UNITS[concept]):
        return Conversion()
    spelling = unit.casefold()
    for pattern, replacement in _REWRITES:
        spelling = re.sub(pattern, replacement, spelling)
    return (_BY_TARGET[target] | _BY_CONCEPT.get(concept, {})).get(spelling)


def needs_unit(concept: str) -> bool:
    """Scores, pulse and breathing rates and FiO2 can be read in only one way."""
    return MEASUREMENT_UNITS[concept] not in ("", "/min") and not concept.startswith("fio2")
