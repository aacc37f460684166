"""A simulated table of the attribution paper's shape: 13 years of 2,000 rows, in seven groups.

As in the paper's Table 2, the training year alone yields about 22,700 columns. Hidden illness
drives the label, the measurements and the codes. Half-way through, the diagnoses are renamed.
"""

from pathlib import Path

import numpy as np
import pandas as pd

YEARS, ROWS_A_YEAR, ORGANS = np.arange(2009, 2022), 2000, 6
MEASURED = {"labs": 29, "vitals": 11}
STATISTICS = ("min", "max", "first", "last", "mean", "sd", "slope")
# The vocabulary, and the mean number of codes a row, that give each group its size in the paper.
CODED = {
    "diagnoses": (12_000, 50),
    "procedures": (620, 4),
    "medications": (23_000, 40),
    "lab_orders": (1_970, 25),
}

STUDY = {
    "data": {"format": "table", "time": ["year"], "subject": "patient"},
    "tasks": {"long_stay": {"label": "long_stay"}},
    "groups": {
        "demographics": {"columns": ["age", "female"]},
        **{name: {"columns": [f"{name}_*"]} for name in MEASURED},
        **{name: {"code_columns": [f"{name}_*"]} for name in CODED},
    },
    "reference": "first_period",
}


def write_paper_table(path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    year = np.repeat(YEARS, ROWS_A_YEAR)
    frailty = rng.normal(size=(len(year), 1))
    illness = (frailty + rng.normal(size=(len(year), ORGANS))) / np.sqrt(2)
    severity = illness.mean(axis=1) / illness.mean(axis=1).std()
    columns = {
        "patient": np.arange(len(year)),
        "year": year,
        "long_stay": (1.4 * severity + rng.logistic(size=len(year)) > 1.75).astype(int),
        "age": (59 + 4 * severity + rng.normal(0, 18, len(year))).round(),
        "female": rng.integers(2, size=len(year)),
    }
    for group, count in MEASURED.items():
        columns |= _measurements(group, count, illness, rng)
    for group, (vocabulary, mean) in CODED.items():
        renamed = (year >= 2016) & (group == "diagnoses")
        columns |= _codes(group, vocabulary, mean, illness, renamed, rng)
    pd.DataFrame(columns).to_parquet(path)


def _measurements(group: str, count: int, illness: np.ndarray, rng: np.random.Generator) -> dict:
    columns = {}
    for item in range(count):
        level = rng.uniform(0, 0.6) * illness[:, item % ORGANS] + rng.normal(size=len(illness))
        level[rng.random(len(illness)) < 0.4] = np.nan
        for statistic in STATISTICS:
            value = 50 + 10 * level + rng.normal(0, 4, len(illness))
            columns[f"{group}_{item}_{statistic}"] = value.round(1)
    return columns


def _codes(
    group: str,
    vocabulary: int,
    mean: int,
    illness: np.ndarray,
    renamed: np.ndarray,
    rng: np.random.Generator,
) -> dict:
    """A slot draws an organ or none by the row's illness, then one of its codes by Zipf's law."""
    rows, slots = len(illness), 2 * mean
    appetite = np.column_stack([np.exp(0.9 * illness), np.full(rows, 12.0)])
    shares = (appetite / appetite.sum(axis=1, keepdims=True)).cumsum(axis=1)
    organ = (rng.random((rows, slots, 1)) > shares[:, None, :-1]).sum(axis=2)
    popularity = 1 / np.arange(1, vocabulary // (ORGANS + 1) + 1)
    rank = rng.choice(len(popularity), (rows, slots), p=popularity / popularity.sum())
    code = rank * (ORGANS + 1) + organ + vocabulary * renamed[:, None]
    code[np.arange(slots) >= rng.integers(slots + 1, size=(rows, 1))] = -1
    names = [f"{group[0].upper()}{number}" for number in range(2 * vocabulary)]
    return {
        f"{group}_{slot}": pd.Categorical.from_codes(code[:, slot], names).astype("str")
        for slot in range(slots)
    }
