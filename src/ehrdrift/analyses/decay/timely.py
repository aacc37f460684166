"""Repeated predictions, counted by stay: only an alert before the onset catches a case."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ehrdrift.analyses.counted import roc_rows
from ehrdrift.analyses.scorer import Scorer
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Index

RESULTS = {
    "caught": (True, True),
    "missed": (True, False),
    "false alert": (False, True),
    "quiet": (False, False),
}
"""Whether the stay is a case, and whether it was alerted in time."""


def stay_rows(timely: Scorer, periods: dict[str, Index]) -> Iterator[dict[str, Any]]:
    for period, rows in periods.items():
        if not (timely.suits(rows) and (refits := list(timely.raised(rows)))):
            continue
        stays = np.concatenate([counted.rows for counted, _ in refits])
        # Refits share out the held-out stays, but each of them sees all the later ones.
        repeats = len(stays) / len(distinct(stays))
        for result, (case, alerted) in RESULTS.items():
            own = [c.rows[(c.labels == case) & (alerts == alerted)] for c, alerts in refits]
            patients = sum(len(distinct(timely.cohort.patient[some])) for some in own)
            counts = {"stays": sum(map(len, own)) / repeats, "patients": patients / repeats}
            yield {"period": period, "result": result} | counts


def timely_roc_rows(timely: Scorer, periods: dict[str, Index]) -> Iterator[dict[str, Any]]:
    for period, rows in periods.items():
        if timely.suits(rows):
            yield from ({"period": period} | row for row in roc_rows(timely.by_refit(rows)))
