"""Puts the leak check into words, for the top of the page, the summary and the terminal."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.parts import TaskResults

ADVICE = (
    "Check that each is known at the prediction time. If it is not, take it out of its group: "
    "results that use it are too good to be true."
)
STATES = {
    "recorded": "is recorded",
    "missing": "is absent",
    "high": "is high",
    "low": "is low",
    "equal": "has one particular value",
}


def leak_warnings(task: TaskResults) -> Iterator[dict[str, Any]]:
    for leak in task.tables["description"]["leaks"].to_dict("records"):
        feature = None if pd.isna(leak["feature"]) else leak["feature"]
        name = f"The group {leak['group']} as a whole"
        if feature:
            detail = "" if pd.isna(leak["detail"]) else f": {leak['detail']}"
            name = f"'{feature}{detail}' (in {leak['group']})"
        cases, others = (
            _share(leak[f"share_of_{side}"], leak[f"{side}_inside"], leak[f"{side}_outside"])
            for side in ("cases", "others")
        )
        text = (
            f"{name} nearly gives away {task.name}: it {STATES[leak['kind']]} in {cases} of the "
            f"samples with the outcome, and {others} of those without."
        )
        about = {"group": leak["group"], "feature": feature, "kind": leak["kind"]}
        yield {"task": task.name, **about, "text": text}


def _share(share: float, inside: int, outside: int) -> str:
    """In words, where it would give away a count of few patients."""
    if not (inside and outside):
        return "all" if inside else "none"
    if min(inside, outside) < FEWEST_PATIENTS:
        return "a few" if inside < FEWEST_PATIENTS else "all but a few"
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
