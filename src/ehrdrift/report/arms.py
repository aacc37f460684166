"""How the report names and picks the arms of `adaptation`."""

from typing import Any

import pandas as pd

NAMES = {
    "oldest": "oldest model",
    "in_period": "in-period model",
    "erm": "pooled ERM",
    "group_dro": "GroupDRO",
    "adversarial": "adversarial",
}


def arm_name(row: Any) -> str:
    name = NAMES.get(row.algorithm, row.algorithm.upper())
    return f"{name}, {row.unlabelled:,} unlabelled" if row.unlabelled else name


def is_robust(table: pd.DataFrame) -> pd.Series:
    return (table.setting != "baseline") & (table.algorithm != "erm")


def rows_of(table: pd.DataFrame, algorithm: str, unlabelled: int = 0) -> pd.DataFrame:
    return table[(table.algorithm == algorithm) & (table.unlabelled == unlabelled)]


def representative(sweep: pd.DataFrame) -> list[tuple[str, int]]:
    """In each setting, the arm that a user would have picked: by validation, not by its result."""
    best = sweep[is_robust(sweep)].sort_values("validation_loss").drop_duplicates("setting")
    return [
        tuple(arm) for arm in best.sort_values("unlabelled")[["algorithm", "unlabelled"]].to_numpy()
    ]
