"""Facts about samples that are no features: subgroups, and the characteristics of Table 1."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ehrdrift.errors import StudyError, listed
from ehrdrift.sources.records import Records
from ehrdrift.study.groups import Subgroup

MOST_LEVELS = 30
MISSING = "missing"


def attribute_values(records: Records, name: str, key: str) -> pd.Series:
    """Text, in the cohort's order."""
    return records.db.execute(f"""
        SELECT value::VARCHAR AS value FROM samples LEFT JOIN ({records.attribute(name, key)})
        USING (origin) ORDER BY sample""").df()["value"]


def subgroup_masks(records: Records, subgroup: Subgroup) -> dict[str, NDArray[np.bool_]]:
    values = attribute_values(records, subgroup.name, "subgroups")
    levels = _bands(values, subgroup) if subgroup.cuts else _levels(values, subgroup)
    if values.isna().any():
        levels[MISSING] = values.isna() | levels.get(MISSING, False)
    return {f"{subgroup.name}={level}": mask.to_numpy(bool) for level, mask in levels.items()}


def one_spelling(values: pd.Series) -> pd.Series:
    """Values that differ only in letter case take their commonest spelling."""
    commonest_last = values.value_counts().sort_index().sort_values(kind="stable").index
    return values.map({value: value.lower() for value in commonest_last}).map(
        {value.lower(): value for value in commonest_last}
    )


def _levels(values: pd.Series, subgroup: Subgroup) -> dict[str, pd.Series]:
    values = one_spelling(values)
    if values.nunique() > MOST_LEVELS:
        raise StudyError(
            f"subgroups: '{subgroup.name}' has {values.nunique():,} values; the most is "
            f"{MOST_LEVELS}. If it is a number, cut it, as in {{{subgroup.name}: [40, 65]}}."
        )
    return {level: values == level for level in sorted(values.dropna().unique())}


def _bands(values: pd.Series, subgroup: Subgroup) -> dict[str, pd.Series]:
    numbers = pd.to_numeric(values, errors="coerce")
    if len(words := values[numbers.isna()].dropna().unique()):
        raise StudyError(
            f"subgroups: '{subgroup.name}' cannot be cut, because it holds {listed(words)}. "
            "Drop the cut points, or list those values under `data.missing`."
        )
    cuts = sorted(set(subgroup.cuts))
    return {
        f"<{cuts[0]:g}": numbers < cuts[0],
        **{f"{a:g} to <{b:g}": (numbers >= a) & (numbers < b) for a, b in pairwise(cuts)},
        f"{cuts[-1]:g}+": numbers >= cuts[-1],
    }
