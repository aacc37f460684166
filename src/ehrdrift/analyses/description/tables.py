"""Who is in the cohort (Table 1), when, and from which rows."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift.analyses.attributes import attribute_values
from ehrdrift.analyses.description.breakdown import breakdown
from ehrdrift.analyses.description.features import feature_tables
from ehrdrift.analyses.description.variables import Variable, count_distinct
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.withholding import CodeColumns, mark_withheld, withheld_levels
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.identifiers import WITHHELD
from ehrdrift.sources.records import Records
from ehrdrift.sources.table import TableRecords
from ehrdrift.study.calendar import add_months

Row = dict[str, Any]


def summarise(
    evidence: Evidence,
    describe: list[str] | None,
    describe_by: list[str],
    groups: list[tuple[str, str | None]],
    code_columns: CodeColumns,
    absent: list[str],
) -> dict[str, pd.DataFrame]:
    characteristics = list(_cohort_rows(evidence.cohort))
    with evidence.open_records() as records:
        described = [
            _described(records, name)
            for name in (records.usual_attributes() if describe is None else describe)
        ]
        by_stratum = breakdown(records, evidence.cohort, described, describe_by)
        features = feature_tables(evidence, dict(groups), absent, _names(records))
        features, source_rows = (
            mark_withheld(records, code_columns, features),
            _source_rows(records),
        )
    for variable in described:
        characteristics += _variable_rows(variable, evidence.cohort)
    return {
        "periods": pd.DataFrame(_period_rows(evidence.cohort)),
        "characteristics": pd.DataFrame(
            characteristics,
            columns=["characteristic", "level", "samples", "patients", "mean", "sd"],
        ),
        "breakdown": by_stratum,
        **features,
        "rows": source_rows,
    }


def _described(records: Records, name: str) -> Variable:
    variable = Variable.of_values(name, attribute_values(records, name, "describe"))
    return variable.renamed(
        dict.fromkeys(withheld_levels(records, name, variable.levels), WITHHELD)
    )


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
    return {"samples": len(patients), "patients": len(distinct(patients))}


def _period_rows(cohort: Cohort) -> Iterator[Row]:
    trained_on = distinct(cohort.patient[cohort.select(Rows(cohort.training))])
    for index, period in enumerate(cohort.periods):
        inside, labelled = cohort.period == index, cohort.in_period(index)
        with_outcome, without = cohort.count(labelled)
        returning = np.intersect1d(distinct(cohort.patient[inside]), trained_on, assume_unique=True)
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
            "set_aside": int(cohort.set_aside[inside].sum()),
            "set_aside_patients": _counts(cohort, inside & cohort.set_aside)["patients"],
            "returning_patients": 0 if period.training else len(returning),
            # Rounded up to a month, since the exact moment belongs to one patient.
            "labels_known": known and add_months(known - timedelta(microseconds=1), 1),
        }


def _cohort_rows(cohort: Cohort) -> Iterator[Row]:
    yield {"characteristic": "Samples", **_counts(cohort, slice(None))}
    labels = {"yes": cohort.label == 1, "no": cohort.label == 0, "unknown": np.isnan(cohort.label)}
    for level, chosen in labels.items():
        if chosen.any():
            yield {"characteristic": "Outcome", "level": level, **_counts(cohort, chosen)}


def _variable_rows(variable: Variable, cohort: Cohort) -> Iterator[Row]:
    about = {"characteristic": variable.name}
    if variable.numbers is not None:
        numbers = pd.Series(variable.numbers)
        summary = {"mean": numbers.mean(), "sd": numbers.std()}
        yield about | _counts(cohort, numbers.notna().to_numpy()) | summary
    samples = np.bincount(variable.codes)
    patients = count_distinct(variable.codes, pd.factorize(cohort.patient)[0])
    for code, level in enumerate(variable.levels):
        yield about | {"level": level, "samples": samples[code], "patients": patients[code]}
