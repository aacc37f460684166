"""Comparisons in SQL that treat a value on the limit as equal to it.

Values are stored with seven digits, in which 1.2 - 0.9 is not 0.3, nor 100.4 F 38 C.
"""

from collections.abc import Callable

TOLERANCE = 1e-6


def at_least(value: str, limit: object) -> str:
    return f"({value}) >= ({limit}) * {1 - TOLERANCE}::DOUBLE"


def below(value: str, limit: object) -> str:
    return f"({value}) < ({limit}) * {1 - TOLERANCE}::DOUBLE"


def above(value: str, limit: object) -> str:
    return f"({value}) > ({limit}) * {1 + TOLERANCE}::DOUBLE"


def points(passes: Callable[[str, object], str], limits: dict[float, int]) -> str:
    """The points of the worst limit that `value` passes."""
    worst_first = sorted(limits, key=limits.__getitem__, reverse=True)
    cases = (f"WHEN {passes('value', limit)} THEN {limits[limit]}" for limit in worst_first)
    return f"CASE {' '.join(cases)} ELSE 0 END"
