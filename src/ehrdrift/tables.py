"""The CSV tables of a run: how they are written, and read back without changing a name."""

import csv
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

TEXT_COLUMNS = (
    *("model", "period", "subgroup", "groups", "group", "category", "name", "first", "second"),
    *("characteristic", "level", "step", "policy", "trained_through", "feature", "detail"),
    *("source", "left_out", "by", "stratum", "outcome"),
    *("story", "evidence", "code", "series"),
)
# A spreadsheet runs a cell that starts with one of these as a formula, unless a quote comes first.
FORMULA = re.compile(r"^(?=['=@\t\r\n]|[-+](?![\d.]+$))")


def write_table(table: pd.DataFrame, path: Path) -> None:
    guarded = _with_texts(table, lambda text: FORMULA.sub("'", text))
    write = partial(guarded.to_csv, index=False, float_format="%.10g", lineterminator="\n")
    # Python leaves a lone carriage return unquoted, and what follows it would start a new row.
    text = write(quoting=csv.QUOTE_ALL) if "\r" in (plain := write()) else plain
    path.write_text(text, encoding="utf-8", newline="")


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(
        path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False, na_values=[""]
    )
    return _with_texts(table, lambda text: text.removeprefix("'"))


def _with_texts(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """In every column, so that a new one is guarded without being listed."""
    changed = {
        name: column.map(lambda cell: change(cell) if isinstance(cell, str) else cell)
        for name, column in table.items()
        if column.dtype.kind == "O" and any(isinstance(cell, str) for cell in column)
    }
    return table.assign(**changed)
