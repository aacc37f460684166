"""The CSV tables of a run: how they are written, and read back without changing a name."""

import re
from pathlib import Path

import pandas as pd

TEXT_COLUMNS = (
    *("model", "period", "subgroup", "groups", "group", "category", "name", "first", "second"),
    *("characteristic", "level", "step", "policy", "trained_through", "feature", "detail"),
    *("source", "left_out", "by", "stratum", "outcome"),
    *("story", "evidence", "code"),
)
# A spreadsheet runs a cell that starts with one of these as a formula, unless a quote comes first.
FORMULA = re.compile(r"^(?=['=@\t\r]|[-+](?![\d.]+$))")


def write_table(table: pd.DataFrame, path: Path) -> None:
    guarded = {
        name: table[name].map(lambda text: FORMULA.sub("'", text), na_action="ignore")
        for name in table.columns.intersection(TEXT_COLUMNS)
    }
    table.assign(**guarded).to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(
        path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False, na_values=[""]
    )
    texts = table.columns.intersection(TEXT_COLUMNS)
    return table.assign(**{name: table[name].str.removeprefix("'") for name in texts})
