"""The leak check: features that nearly give away the label, by their value or by being there."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.description.giveaways import Cells, Giveaway, Totals, giveaways
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Index
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Column
from ehrdrift.features.stacking import in_runs
from ehrdrift.stats.rounding import rounded_share

COLUMNS = (
    *("group", "feature", "detail", "kind", "cut", "share_of_cases", "share_of_others"),
    *("cases_inside", "cases_outside", "others_inside", "others_outside"),
    *("shown_share_of_cases", "shown_share_of_others"),
)
SCREENED_CASES, SCREENED_OTHERS = 3000, 9000
MOST_SUSPECTS = 25  # of one group, so that a block of leaks does not take long
COMPARISONS = {"high": np.greater_equal, "low": np.less_equal, "equal": np.equal}

Mask = NDArray[np.bool_]


class View(NamedTuple):
    """A way to look at a group: column by column, or at whether any of several is recorded."""

    names: Sequence[tuple[str, ...]]
    """Each one's feature and detail."""
    place: Index
    """For each column of the group, its place among those; -1 for none."""
    pooled: bool


class LeakCheck:
    """Screens every column on a sample of the rows, then judges the suspects on all of them."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.is_case, self.labelled = cohort, cohort.label == 1, cohort.label >= 0
        self.screened = np.zeros_like(self.labelled)
        for label, most in ((1, SCREENED_CASES), (0, SCREENED_OTHERS)):
            own = cohort.label == label
            self.screened |= own & (cohort.chance <= most / max(own.sum(), 1))
        self.totals, self.screened_totals = self._totals(self.labelled), self._totals(self.screened)

    def rows(self, group: str, block: Block) -> list[dict[str, Any]]:
        """One for each leaking feature or, failing that, one for the group as a whole."""
        if min(self.totals) < FEWEST_PATIENTS:
            return []
        found: dict[str, dict[str, Any]] = {}
        *of_features, of_group = _views(block.columns)
        for view in of_features:
            for row in self._leaks(view, block):
                found.setdefault(row["feature"], row)
        rows = found.values() or self._leaks(of_group, block)
        return [{"group": group} | row for row in rows]

    def _totals(self, rows: Mask) -> Totals:
        cases = int(self.is_case[rows].sum())
        return Totals(cases, int(rows.sum()) - cases, *self._patients(rows))

    def _patients(self, rows: Mask) -> list[int]:
        """With the outcome, and without."""
        sides = (rows & self.is_case, rows & ~self.is_case)
        return [len(distinct(self.cohort.patient[side])) for side in sides]

    def _leaks(self, view: View, block: Block) -> Iterator[dict[str, Any]]:
        sampled = _seen(view, block, self.screened)
        suspects = giveaways(sampled, self.is_case, self.screened_totals, True)
        if not suspects:
            return
        is_suspect = np.isin(view.place, [found.column for found in suspects[:MOST_SUSPECTS]])
        cells = _seen(
            view._replace(place=np.where(is_suspect, view.place, -1)), block, self.labelled
        )
        for found in giveaways(cells, self.is_case, self.totals):
            inside = self._rows_of(found, cells.where(cells.column == found.column))
            cases_in, others_in = self._patients(inside)
            cases_out, others_out = self._patients(self.labelled & ~inside)
            if min(cases_in, others_out) >= FEWEST_PATIENTS:
                shares = inside[self.is_case].mean(), inside[self.cohort.label == 0].mean()
                facts = (*view.names[found.column][:2], found.kind, found.cut, *shares)
                counts = (cases_in, cases_out, others_in, others_out)
                shown = map(rounded_share, shares, (self.totals.cases, self.totals.others))
                yield dict(zip(COLUMNS[1:], (*facts, *counts, *shown), strict=True))

    def _rows_of(self, found: Giveaway, cells: Cells) -> Mask:
        if compare := COMPARISONS.get(found.kind):
            cells = cells.where(compare(cells.value.astype(np.float32), found.cut))
        rows = np.zeros_like(self.labelled)
        rows[cells.sample] = True
        return self.labelled & ~rows if found.kind == "missing" else rows


def _views(columns: list[Column]) -> list[View]:
    """A cause of death gives itself away by being filled in, though no one cause is common."""
    categorical: dict[str, int] = {}
    places = [
        categorical.setdefault(feature, len(categorical)) if kind == "flag" and detail else -1
        for feature, detail, kind in columns
    ]
    return [
        View(columns, np.arange(len(columns)), pooled=False),
        View([(name, "") for name in categorical], np.array(places, dtype=np.intp), pooled=True),
        View([("", "")], np.zeros(len(columns), dtype=np.intp), pooled=True),
    ]


def _seen(view: View, block: Block, rows: Mask) -> Cells:
    chosen = np.flatnonzero(view.place >= 0)
    parts = []
    for run in in_runs(np.flatnonzero(rows), block.cells_a_row):
        cells = block.matrix[run][:, chosen].tocoo()
        sample, place, value = run[cells.row], view.place[chosen][cells.col], cells.data
        if view.pooled:
            pairs = distinct(place << 32 | sample)
            sample, place, value = pairs & 0xFFFFFFFF, pairs >> 32, np.ones(len(pairs), np.float32)
        parts.append(Cells(sample.astype(np.int32), place.astype(np.int32), value))
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))
