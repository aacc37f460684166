"""Two-sample tests for many sparse scores in [0, 1] at once, with variances by unit."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import rel_entr

from ehrdrift.stats.metric import Floats

ROUNDING = 1e-7


class Tally(NamedTuple):
    """Each array is sets of rows by scores."""

    count: Floats  # type: ignore[assignment]
    mean: Floats
    dispersion: Floats
    """The mean's variance, over that of a share of `count` independent rows. 0 if none varies."""
    units: Floats

    def of(self, sets: slice) -> Self:
        return type(self)(*(part[sets] for part in self))


def tally(
    scores: csr_matrix,
    recorded: csr_matrix | None,
    unit: NDArray[np.intp],
    member: NDArray[np.intp],
    sets: int,
) -> Tally:
    """`member` is each row's set, or -1. Without `recorded`, an absent score is a zero."""
    rows, units = np.flatnonzero(member >= 0), unit.max(initial=0) + 1
    cells, cell = np.unique(member[rows] * units + unit[rows], return_inverse=True)
    to_cells = csr_matrix((np.ones(len(rows)), (cell, rows)), shape=(len(cells), len(unit)))
    places = (cells // units, np.arange(len(cells)))
    to_sets = csr_matrix((np.ones(len(cells)), places), shape=(sets, len(cells)))

    def added(by_cell: csr_matrix) -> Floats:
        return (to_sets @ by_cell).toarray()

    sums = to_cells @ scores
    sizes = csr_matrix(to_cells.sum(axis=1)) if recorded is None else to_cells @ recorded
    count, members = added(sizes), added(sizes.sign())
    mean = np.clip(added(sums) / np.maximum(count, 1), 0, 1)
    squares = added(sums.power(2)) - 2 * mean * added(sums.multiply(sizes).tocsr())
    squares += mean**2 * added(sizes.power(2))
    binomial = count * mean * (1 - mean) * (1 - 1 / np.maximum(members, 1))
    varies = (binomial > ROUNDING) & (squares > ROUNDING)
    dispersion = np.divide(squares, binomial, out=np.zeros_like(mean), where=varies)
    return Tally(*np.broadcast_arrays(count, mean, dispersion, members))


def shared_dispersion(first: Tally, second: Tally) -> Floats:
    """The larger of the two, since a set with few carriers understates its own."""
    larger = np.maximum(first.dispersion, second.dispersion)
    whole_units = np.maximum(*(side.count / np.maximum(side.units, 1) for side in (first, second)))
    return np.where(larger > 0, larger, np.maximum(whole_units, 1))


def shift_statistic(before: Tally, after: Tally) -> Floats:
    """The signed root of the quasi-binomial deviance, whose tails hold for rare codes too."""
    total = before.count * before.mean + after.count * after.mean
    pooled = np.clip(total / np.maximum(before.count + after.count, 1), ROUNDING, 1 - ROUNDING)
    deviance = 2 * sum(
        side.count * (rel_entr(side.mean, pooled) + rel_entr(1 - side.mean, 1 - pooled))
        for side in (before, after)
    )
    size = np.sqrt(np.maximum(deviance, 0) / shared_dispersion(before, after))
    return np.sign(after.mean - before.mean) * size


def log_odds_ratio(
    negatives: Tally, positives: Tally, dispersions: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """How much higher a score is with the outcome, and the variance of that."""
    logits, variances = [], []
    for side, dispersion in zip((negatives, positives), dispersions, strict=True):
        high, low = (side.count * share / dispersion + 0.5 for share in (side.mean, 1 - side.mean))
        logits.append(np.log(high / low))
        variances.append(1 / high + 1 / low)
    return logits[1] - logits[0], variances[0] + variances[1]
