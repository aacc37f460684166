"""Ranks the findings and their stories by harm."""

from typing import Any

import numpy as np
import pandas as pd

from ehrdrift import storage
from ehrdrift.analyses.diagnosis.results import Examination, Row
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.withholding import CodeColumns, mark_withheld
from ehrdrift.study.analyses import Margins

HARM = ("impact", "lower", "upper", "risk_factor", "harm", "basis")
DATES = ("period", "mainly_from", "until", "gradual")
COLUMNS = {
    "findings": (
        *("model", "rank", "group", "feature", "kind", *DATES, *HARM, "story", "factor"),
        *("aspect", "detail", "rising", "evidence", "p_value", "patients", "evidence_patients"),
    ),
    "stories": ("model", "story", "group", "kind", *DATES, "features", "appeared", *HARM),
    "curves": (
        *("model", "story", "series", "measure", "period", "training"),
        *("estimate", "lower", "upper", "patients", "shown_estimate", "shown_lower", "shown_upper"),
    ),
    "models": ("model", "features", "screened", "units", "period", "examined", "fidelity"),
}


def summarise(evidence: Evidence, code_columns: CodeColumns) -> dict[str, pd.DataFrame]:
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    margins = evidence.evaluation.margins
    for model, batches in evidence.fits.items():
        found = storage.load(Examination, batches["diagnosis"])
        stories, findings = _ranked(found.stories, margins), _ranked(found.findings, margins)
        number = {story["story"]: str(story["rank"]) for story in stories}
        curves = sorted(found.curves, key=lambda row: int(number[row["story"]]))
        tables["models"].append({"model": model} | found.overview)
        for name, rows in {"findings": findings, "stories": stories, "curves": curves}.items():
            tables[name] += (row | {"model": model, "story": number[row["story"]]} for row in rows)
    frames = {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}
    with evidence.open_records() as records:
        return mark_withheld(records, code_columns, frames)


def _ranked(rows: list[Row], margins: Margins) -> list[Row]:
    rows = sorted((row | {"harm": _harm(row, margins)} for row in rows), key=_order)
    return [row | {"rank": rank} for rank, row in enumerate(rows, 1)]


def _harm(row: Row, margins: Margins) -> float:
    """In units of the study's margins, so that a change which only miscalibrates counts too.

    The AUROC counts at the lower end of its interval, or the noisiest estimate would often win.
    """
    miscalibration = abs(np.log(row["risk_factor"])) / np.log(margins.oe)
    return float(np.fmax(np.maximum(row["lower"], 0) / margins.auroc, miscalibration))


def _order(row: Row) -> tuple[Any, ...]:
    """What was not measured comes before what was found harmless."""
    harm, impact = np.nan_to_num([row["harm"], row["impact"]])
    return -harm, -impact, not np.isnan(row["harm"]), -row.get("guess", 0)
