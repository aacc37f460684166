"""The features that move predictions most, how they move them, and their values in each period."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ehrdrift import storage
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.importance.contributions import Contributions
from ehrdrift.analyses.withholding import CodeColumns, mark_withheld
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Index
from ehrdrift.features.block import Block
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.rounding import blurred, rounded_share

Row = dict[str, Any]
BANDS = 5
SPREAD = ("lower_quartile", "median", "upper_quartile")
FEATURE = ("model", "rank", "group", "feature", "detail")
COLUMNS = {
    "features": (*FEATURE, "kind", "mean_size"),
    "bands": (*FEATURE, "position", "patients", *SPREAD),
    "distributions": (
        *(*FEATURE, "period", "training", "recorded", "patients", "patients_without", *SPREAD),
        *(f"shown_{name}" for name in ("recorded", *SPREAD)),
    ),
}


def summarise(
    evidence: Evidence, features: int, code_columns: CodeColumns
) -> dict[str, pd.DataFrame]:
    cohort = evidence.cohort
    blocks = {
        key: Block.from_shards(paths, cohort.patient) for key, paths in evidence.blocks.items()
    }
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for model, batches in evidence.fits.items():
        found = storage.load(Contributions, batches["contributions"])
        ranked = zip(range(1, features + 1), _largest_first(found, blocks, cohort), strict=False)
        for rank, (size, group, column, values) in ranked:
            feature, detail, kind = blocks[group].columns[column]
            named = (model, rank, group.removeprefix("groups."), feature, detail)
            effects = found.by_group[group][:, [column]].toarray()[:, 0]
            # An absent count or flag is a zero, and only an absent value is missing.
            shown = values if kind == "value" else np.nan_to_num(values)
            for table, rows in {
                "features": [{"kind": kind, "mean_size": size}],
                "bands": _band_rows(cohort, found.rows, shown[found.rows], effects),
                "distributions": _distribution_rows(cohort, values),
            }.items():
                tables[table] += (dict(zip(FEATURE, named, strict=True)) | row for row in rows)
    frames = {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}
    with evidence.open_records() as records:
        return mark_withheld(records, code_columns, frames)


def _largest_first(
    found: Contributions, blocks: dict[str, Block], cohort: Cohort
) -> Iterator[tuple[float, str, int, Floats]]:
    """Each used column's mean absolute contribution, its place, and its values, NaN if absent."""
    sizes = [
        (size / len(found.rows), group, column)
        for group, effects in found.by_group.items()
        for column, size in enumerate(np.asarray(abs(effects).sum(axis=0))[0])
        if size
    ]
    for size, group, column in sorted(sizes, reverse=True):
        cells = blocks[group].matrix[:, [column]].tocoo()
        if _patients(cohort, cells.row) >= FEWEST_PATIENTS:
            values = np.full(cells.shape[0], np.nan)
            values[cells.row] = cells.data
            yield size, group, column, values


def _band_rows(cohort: Cohort, rows: Index, values: Floats, effects: Floats) -> Iterator[Row]:
    """A dot for each patient could not be shared, so patients are pooled by their value."""
    # Ties share their lowest rank, so a rare code's band stays apart from that of the zeros.
    ranks = pd.Series(values).rank(method="min")
    band = ((ranks - 1) * BANDS // ranks.count()).rank(method="dense") - 1
    position = band / max(band.max(), 1)
    for place, members in position.groupby(position, dropna=False).indices.items():
        patients = _patients(cohort, rows[members])
        yield {"position": place, "patients": patients} | _spread(effects[members])


def _distribution_rows(cohort: Cohort, values: Floats) -> Iterator[Row]:
    for index, period in enumerate(cohort.periods):
        rows = np.flatnonzero(cohort.period == index)
        absent = np.isnan(values[rows])
        spread = _spread(values[rows[~absent]])
        yield {
            "period": period.label,
            "training": period.training,
            "recorded": 1 - absent.mean(),
            "patients": _patients(cohort, rows[~absent]),
            "patients_without": _patients(cohort, rows[absent]),
            **spread,
            "shown_recorded": rounded_share(1 - absent.mean(), len(rows)),
            **{f"shown_{name}": blurred(value) for name, value in spread.items()},
        }


def _patients(cohort: Cohort, rows: Index) -> int:
    return len(distinct(cohort.patient[rows]))


def _spread(values: Floats) -> Row:
    return dict(zip(SPREAD, pd.Series(values).quantile([0.25, 0.5, 0.75]), strict=True))
