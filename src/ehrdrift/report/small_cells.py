"""Keeps counts that rest on few patients out of the report."""

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS

HIDDEN = "hidden"
NOTE = (
    f"A count that rests on fewer than {FEWEST_PATIENTS} patients is hidden, "
    "with any other that would give it away."
)


def is_small(patients: pd.Series) -> pd.Series:
    return patients.between(1, FEWEST_PATIENTS - 1)


def hidden_parts(patients: pd.Series) -> pd.Series:
    """Which parts of a known total to hide: the small ones, and more until their sum is not."""
    hidden = is_small(patients)
    for index in patients[~hidden & (patients > 0)].sort_values(kind="stable").index:
        if not hidden.any() or (hidden.sum() > 1 and patients[hidden].sum() >= FEWEST_PATIENTS):
            break
        hidden[index] = True
    return hidden


def count(value: float, hidden: bool, total: float | None = None) -> str:
    if hidden:
        return HIDDEN
    return f"{value:z,.0f}" + (f" ({value / total:.1%})" if total else "")
