"""Rounding for shareable files, after OpenSAFELY: round the counts, and take shares from those.

OpenSAFELY rounds to 5. The tables that describe a cohort overlap so much that an integer program
then still recovered some small counts from them, so printed counts are rounded to 10.
"""

from typing import Any

import numpy as np

PRINTED_BASE = 10
BASE = 5
"""For the counts behind a metric or a curve, which rounding to 10 would bend too far."""
FEWEST_FOR_A_RATE = 50
"""In a denominator. With fewer, rounding can turn 8 of 12 into 100%, so only a range is shown."""


def rounded(count: Any, base: int) -> Any:
    return base * np.floor(count / base + 0.5)


def rounded_share(share: Any, total: Any, base: int = BASE) -> Any:
    """`share` is a count over `total`."""
    return np.clip(rounded(share * total, base) / np.maximum(rounded(total, base), base), -1, 1)


def rounded_interval(lower: float, upper: float, total: float) -> tuple[float, float]:
    """Of such a share, rounded outwards. The exact limits would give the exact share away."""
    counts = BASE * np.array([np.floor(lower * total / BASE), np.ceil(upper * total / BASE)])
    return tuple(np.clip(counts / np.maximum(rounded(total, BASE), BASE), -1, 1))


def blurred(value: Any) -> Any:
    """Three significant digits from 1,000 up, since the median of record numbers is one of them."""
    step = 10 ** (np.floor(np.log10(np.fmax(np.abs(value), 100))) - 2)
    return np.where(step > 1, np.round(value / step) * step, value)[()]
