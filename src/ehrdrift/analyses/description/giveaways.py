"""Finds the columns in which some set of rows nearly gives away the label. Arrays in and out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Shares of the cases, and of the other samples, that lie in the set. docs/leaks.md has the reasons.
SEPARATING_GAP = 0.8
GOOD_PART, ALMOST_ONLY = 0.25, 0.95
PRESENCE_RATIO, VALUE_RATIO = 20, 100
UNSEEN_OTHERS = 3  # a count of zero is within chance of three
CELLS_AT_ONCE = 1_000_000
PRESENCE = ("recorded", "missing")
SIGN = np.uint32(1 << 31)


class Cells(NamedTuple):
    sample: NDArray[np.integer[Any]]
    column: NDArray[np.integer[Any]]
    value: NDArray[np.floating[Any]]

    def where(self, chosen: NDArray[np.bool_]) -> "Cells":
        places = np.flatnonzero(chosen)
        return Cells(self.sample[places], self.column[places], self.value[places])


class Totals(NamedTuple):
    cases: int
    others: int
    case_patients: int
    other_patients: int


class Giveaway(NamedTuple):
    column: int
    kind: str
    """The rows where it is `recorded` or `missing`; or `high`, `low` or `equal`, against `cut`."""
    cut: float
    gap: float
    """The share of the cases in those rows, less that of the others."""


def giveaways(
    cells: Cells, is_case: NDArray[np.bool_], totals: Totals, screening: bool = False
) -> list[Giveaway]:
    """Each column's most telling one, the strongest first. `screening` allows for no chance."""
    keys = cells.column.astype(np.uint64) << np.uint64(33)
    keys |= _sortable(cells.value).astype(np.uint64) << np.uint64(1)
    keys |= is_case[cells.sample]
    keys.sort()
    column_starts = keys[CELLS_AT_ONCE::CELLS_AT_ONCE] >> np.uint64(33) << np.uint64(33)
    best: dict[int, Giveaway] = {}
    for some in filter(len, np.split(keys, np.searchsorted(keys, column_starts))):
        for found in _candidates(some, totals, screening):
            if found.column not in best or found.gap > best[found.column].gap:
                best[found.column] = found
    return sorted(best.values(), key=lambda found: (-found.gap, found.column))


def _candidates(keys: NDArray[np.uint64], totals: Totals, screening: bool) -> Iterator[Giveaway]:
    """The keys are sorted, and hold a column, a value and a label, from the highest bit down."""
    values = keys >> np.uint64(1)
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    column, bits = values[starts] >> np.uint64(32), values[starts].astype(np.uint32)
    cases = np.add.reduceat((keys & np.uint64(1)).astype(np.int64), starts)
    equal = np.stack([cases, np.diff(starts, append=len(keys)) - cases])
    first = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    lengths, running = np.diff(first, append=len(column)), equal.cumsum(axis=1)
    recorded = np.add.reduceat(equal, first, axis=1)
    low = running - np.repeat((running - equal)[:, first], lengths, axis=1)
    high = np.repeat(recorded, lengths, axis=1) - low + equal
    missing = np.array([[totals.cases], [totals.others]]) - recorded
    sets = {"recorded": recorded, "missing": missing, "high": high, "low": low, "equal": equal}
    for kind, (cases, others) in sets.items():
        rows = np.flatnonzero(cases >= GOOD_PART * totals.cases)
        rows = rows[_tells(cases[rows], others[rows], totals, kind in PRESENCE, screening)]
        gap = cases[rows] / totals.cases - others[rows] / totals.others
        places = first[rows] if kind in PRESENCE else rows
        widest_first = np.argsort(-gap, kind="stable")
        for best in widest_first[np.unique(column[places[widest_first]], return_index=True)[1]]:
            cut = np.nan if kind in PRESENCE else _value(bits[places[best]])
            yield Giveaway(int(column[places[best]]), kind, cut, float(gap[best]))


def _tells(
    cases: NDArray[np.int64],
    others: NDArray[np.int64],
    totals: Totals,
    presence: bool,
    screening: bool,
) -> NDArray[np.bool_]:
    of_cases, of_others = cases / totals.cases, others / totals.others
    gap, ratio = of_cases - of_others, PRESENCE_RATIO if presence else VALUE_RATIO
    if screening:
        only_cases = of_cases >= ratio / 2 * of_others
    else:
        variance = of_cases * (1 - of_cases) / totals.case_patients
        gap -= 2 * np.sqrt(variance + of_others * (1 - of_others) / totals.other_patients)
        only_cases = of_cases >= ratio * (of_others + UNSEEN_OTHERS / totals.other_patients)
        only_cases &= cases >= ALMOST_ONLY * (cases + others)
    return (gap >= SEPARATING_GAP) | only_cases


def _sortable(values: NDArray[np.floating[Any]]) -> NDArray[np.uint32]:
    """Integers in the order of the values. Adding zero makes -0.0 the same as 0.0."""
    bits = (values.astype(np.float32, copy=False) + np.float32(0)).view(np.uint32)
    return np.where(bits & SIGN, ~bits, bits | SIGN)


def _value(sortable: np.uint32) -> float:
    return float((sortable ^ SIGN if sortable & SIGN else ~sortable).view(np.float32))
