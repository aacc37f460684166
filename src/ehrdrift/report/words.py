"""How metrics, numbers and lists are written in the report and its figures."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

TITLES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "expected_auroc": "Expected AUROC",
    "brier": "Brier score",
    "ace": "ACE",
    "oe": "O:E",
    "ppv": "PPV",
    "alerts": "Stays alerted per 100",
    "ks_recall": "Recall at KS",
    "timely_auroc": "Timely AUROC",
    "timely_ppv": "Timely PPV",
    "timely_prevalence": "Prevalence by stay",
    "lead_time": "Lead time (hours)",
}
HIGHER_IS_BETTER = ("auroc", "auprc", "timely_auroc")


def title(metric: Any) -> str:
    return TITLES.get(metric, str(metric).replace("_", " ").capitalize())


def number(value: Any, digits: int = 3) -> str:
    return (
        "\N{EN DASH}" if pd.isna(value) else f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
    )


def interval(row: Any, digits: int = 3) -> str:
    if pd.isna(row.lower):
        return "no interval"
    return f"{number(row.lower, digits)} to {number(row.upper, digits)}"


def with_interval(row: Any, digits: int = 3) -> str:
    if pd.isna(row.estimate):
        return number(None) if pd.isna(row.lower) else interval(row, digits)
    return f"{number(row.estimate, digits)} ({interval(row, digits)})"


def p_value(value: Any) -> str:
    return "< 0.001" if value < 0.001 else number(value)


def joined(items: Iterable[Any]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(period: Any) -> str:
    """A period in a sentence. One that is labelled by its first day is no single day."""
    if period == "reference":
        return "the reference"
    return f"the period from {period}" if len(period) == len("2020-01-01") else str(period)
