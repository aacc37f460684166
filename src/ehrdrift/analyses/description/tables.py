"""Who is in the cohort (Table 1), when, and with which features (Table 2)."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift import storage
from ehrdrift.analyses.attributes import MISSING, attribute_values, one_spelling
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.features.entries import Entries
from ehrdrift.study.calendar import add_months

Row = dict[str, Any]
MOST_NUMERIC_LEVELS = 10  # a number with no more distinct values than this is a code


def summarise(
    evidence: Evidence, describe: list[str] | None, groups: list[tuple[str, str | None]]
) -> dict[str, pd.DataFrame]:
    characteristics = list(_cohort_rows(evidence.cohort))
    with evidence.open_records() as records:
        for name in records.usual_attributes() if describe is None else describe:
            values = attribute_values(records, name, "describe")
            rows = _attribute_rows(values, evidence.cohort)
            characteristics += ({"characteristic": name} | row for row in rows)
    return {
        "periods": pd.DataFrame(_period_rows(evidence.cohort)),
        "characteristics": pd.DataFrame(
            characteristics,
            columns=["characteristic", "level", "samples", "patients", "mean", "sd"],
        ),
        "groups": pd.DataFrame(
            [(name, category, *_group_counts(evidence, name)) for name, category in groups],
            columns=["group", "category", "features", "columns", "samples", "patients", "untimed"],
        ),
    }


def _counts(cohort: Cohort, chosen: Any) -> Row:
    patients = cohort.patient[chosen]
    return {"samples": len(patients), "patients": len(np.unique(patients))}


def _period_rows(cohort: Cohort) -> Iterator[Row]:
    trained_on = np.unique(cohort.patient[cohort.select(Rows(cohort.training))])
    for index, period in enumerate(cohort.periods):
        inside, labelled = cohort.period == index, cohort.in_period(index)
        with_outcome, without = cohort.count(labelled)
        returning = (
            0 if period.training else len(np.intersect1d(cohort.patient[inside], trained_on))
        )
        known = cohort.known_at[labelled].max().item() if len(labelled) else None
        yield {
            "period": period.label,
            "first_day": period.start,
            "last_day": period.last_day,
            "training": period.training,
            **_counts(cohort, inside),
            "labelled": len(labelled),
            "labelled_patients": _counts(cohort, labelled)["patients"],
            "positives": int(cohort.label[labelled].sum()),
            "positive_patients": with_outcome,
            "negative_patients": without,
            "unlabelled_patients": _counts(cohort, inside & np.isnan(cohort.label))["patients"],
            "returning_patients": returning,
            # Rounded up to a month, since the exact moment belongs to one patient.
            "labels_known": known and add_months(known - timedelta(microseconds=1), 1),
        }


def _cohort_rows(cohort: Cohort) -> Iterator[Row]:
    yield {"characteristic": "Samples", **_counts(cohort, slice(None))}
    labels = {"yes": cohort.label == 1, "no": cohort.label == 0, "unknown": np.isnan(cohort.label)}
    for level, chosen in labels.items():
        if chosen.any():
            yield {"characteristic": "Outcome", "level": level, **_counts(cohort, chosen)}


def _attribute_rows(values: pd.Series, cohort: Cohort) -> Iterator[Row]:
    numbers = pd.to_numeric(values, errors="coerce")
    present = values.notna().to_numpy()
    if numbers.count() >= 0.9 * present.sum() and numbers.nunique() > MOST_NUMERIC_LEVELS:
        summary = {"mean": numbers.mean(), "sd": numbers.std()}
        yield _counts(cohort, numbers.notna().to_numpy()) | summary
        values = values.where(numbers.isna())
    levels = one_spelling(values).where(present, MISSING)
    for level, places in sorted(levels.groupby(levels).indices.items()):
        yield {"level": level, **_counts(cohort, places)}


def _group_counts(evidence: Evidence, group: str) -> tuple[int, ...]:
    filled: set[int] = set()
    has_any = np.zeros(len(evidence.cohort.label), dtype=bool)
    for path in evidence.blocks[f"groups.{group}"]:
        shard = storage.load(Entries, path)
        filled.update(np.flatnonzero(np.bincount(shard.column)).tolist())
        has_any[shard.sample] = True
    features = len({shard.columns[index].feature for index in filled})
    return features, len(filled), *_counts(evidence.cohort, has_any).values(), shard.untimed
