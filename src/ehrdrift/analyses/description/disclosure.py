"""Decides which cross-tables the report may show. Each is shown whole or not at all.

A cell is large if it holds FEWEST_PATIENTS patients. Large cells are not enough: where a site and a
period nearly coincide, one less the other leaves a few patients. So a table also needs an anchor:
one combination of the variables that it lacks, within which all its cells are still large. For sex
by site, that could be the samples of one period that lack the outcome.

Adding and subtracting cells gives each patient a weight, the sum of a term from each table. If only
a few patients keep a weight, it is 0 throughout the anchor. There, the new table's term therefore
cancels the earlier ones, which makes it a sum of their totals: the new table has added nothing.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ehrdrift.analyses.description.variables import Variable, count_distinct, cross
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Index

Crossing = frozenset[Variable]


class Disclosure:
    """The tables shown so far of some rows. An earlier table has priority over a later one."""

    def __init__(
        self,
        variables: Iterable[Variable],
        patient: Index,
        rows: Index,
        shown: Iterable[Crossing] = (),
        barred: Iterable[Crossing] = (),
    ) -> None:
        self.rows = rows[_enough_rows(cross(variables, rows), patient[rows])]
        self.patient = patient[self.rows]
        self.shown, self.barred = list(shown), list(barred)

    def admit(self, *variables: Variable) -> bool:
        table = frozenset(variables)
        if any(crossing <= table for crossing in self.barred) or not self._is_safe(table):
            return False
        self.shown.append(table)
        return True

    def _is_safe(self, table: Crossing) -> bool:
        cell = cross(table, self.rows)
        rivals = [other for other in self.shown if not other <= table]
        if not rivals or any(table <= other for other in self.shown):
            return bool(self._is_large(cell).all())
        # Variables that all the tables have divide them into parts, each with its own anchor.
        shared, lacked = table.intersection(*rivals), frozenset().union(*rivals) - table
        part, anchor = cross(shared, self.rows), cross(shared | lacked, self.rows)
        large = self._is_large(cross(table | lacked, self.rows))
        large_cells = count_distinct(anchor[large], cell[large], len(anchor))
        is_anchor = large_cells[anchor] == count_distinct(part, cell)[part]
        return bool(np.bincount(part, is_anchor).all())

    def _is_large(self, cell: Index) -> NDArray[np.bool_]:
        """For each row, whether its cell is."""
        return (count_distinct(cell, self.patient) >= FEWEST_PATIENTS)[cell]


def _enough_rows(cell: Index, patient: Index) -> Index:
    """Up to FEWEST_PATIENTS patients of each cell: they tell which unions of cells are large."""
    span = patient.max(initial=0) + 1
    distinct = np.flatnonzero(~pd.Index(cell * span + patient).duplicated())
    place = pd.Series(distinct).groupby(cell[distinct], sort=False).cumcount()
    return distinct[place.to_numpy() < FEWEST_PATIENTS]
