"""What the shareable files may show: rounded counts of enough patients, and no identifier."""

from pathlib import Path

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.identifiers import WITHHELD
from ehrdrift.stats.rounding import PRINTED_BASE, rounded, rounded_share
from ehrdrift.tables import read_table

FEW = "none or few"
NOTE = (
    f"Counts are rounded to the nearest {PRINTED_BASE}, and shares come from the rounded counts. "
    f"A count of '{FEW}' rests on fewer than {FEWEST_PATIENTS} patients."
)


def read_shareable(path: Path) -> pd.DataFrame:
    """A result table as the page and the figures may use it, except that counts are still exact.

    A column `shown_x` takes the place of `x`, and `withheld` names a row's cell to blank out.
    """
    table = read_table(path)
    for shown in table.columns[table.columns.str.startswith("shown_")]:
        table[shown.removeprefix("shown_")] = table.pop(shown)
    if "withheld" in table:
        for column, cause in {"feature": "feature", "name": "feature", "detail": "detail"}.items():
            if column in table:
                table[column] = table[column].mask(table.withheld == cause, WITHHELD)
    return table


def is_small(patients: pd.Series) -> pd.Series:
    return patients.between(1, FEWEST_PATIENTS - 1)


def printed(count: float) -> int:
    return int(rounded(count, PRINTED_BASE))


def count(value: float, patients: float, total: float | None = None) -> str:
    """Zero is hidden too: to know that a hidden count is at least 1 could undo the rounding."""
    if patients < FEWEST_PATIENTS:
        return FEW
    share = f" ({rounded_share(value / total, total, PRINTED_BASE):.1%})" if total else ""
    return f"{printed(value):,}{share}"
