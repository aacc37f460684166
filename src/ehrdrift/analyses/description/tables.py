"""Who is in the cohort (Table 1), when, and from which rows."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.attributes import MISSING, attribute_values, one_spelling
from ehrdrift.analyses.description.features import feature_tables
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.sources.records import Records
from ehrdrift.sources.table import TableRecords
from ehrdrift.study.calendar import add_months

Row = dict[str, Any]
MOST_NUMERIC_LEVELS = 10  # a number with no more distinct values than this is a code


def summarise(
    evidence: Evidence,
    describe: list[str] | None,
    groups: list[tuple[str, str | None]],
    absent: list[str],
) -> dict[str, pd.DataFrame]:
    characteristics = list(_cohort_rows(evidence.cohort))
    with evidence.open_records() as records:
        for name in records.usual_attributes() if describe is None else describe:
            values = attribute_values(records, name, "describe")
            rows = _attribute_rows(values, evidence.cohort)
            characteristics += ({"characteristic": name} | row for row in rows)
        names, source_rows = _names(records), _source_rows(records)
    return {
        "periods": pd.DataFrame(_period_rows(evidence.cohort)),
        "characteristics": pd.DataFrame(
            characteristics,
            columns=["characteristic", "level", "samples", "patients", "mean", "sd"],
        ),
        **feature_tables(evidence, dict(groups), absent, names),
        "rows": source_rows,
    }


def _names(records: Records) -> dict[str, str]:
    if isinstance(records, TableRecords):
        return {}
    return dict(records.db.execute("SELECT code, name FROM codes WHERE name NOTNULL").fetchall())


def _source_rows(records: Records) -> pd.DataFrame:
    """What became of the rows of each table in a folder of tables."""
    if isinstance(records, TableRecords):
        return pd.DataFrame(columns=["source", "left_out", "rows", "patients"])
    return records.db.execute("""
        SELECT source, left_out, sum(rows)::BIGINT AS rows, sum(patients)::BIGINT AS patients
        FROM source_rows GROUP BY ALL ORDER BY source, left_out NULLS FIRST""").df()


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
            "shifted": cohort.shifted,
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
