"""Dates a change in a series of estimates, whose first element is how things were."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats

# In units of chi-squared: what it takes to say that a change ended, that it was gradual, or to
# rule out a start.
ENDED, GRADUAL, RULED_OUT = 8.0, 10.0, 12.0
RAMP_LENGTHS = (2, 3, 4, 6, 8, 10, 12, 16, 24, 36, 60)
# A change that begins mid-period moves that period by a part of the whole step.
PART_Z, SMALLEST_PART, SMALLEST_FURTHER_PART = 3.0, 0.08, 0.2
EPISODE_Z, SMALLEST_EPISODE = 4.0, 0.5


class Dated(NamedTuple):
    first: int
    """The first element affected, if only in part or in an earlier episode."""
    main: range
    """The stretch that stands out most."""
    starts: frozenset[int]
    """The first elements that the series does not rule out."""
    gradual: bool = False


def date_change(level: Floats, precision: Floats, direction: float) -> Dated:
    """Fits one raised or lowered stretch, or else a ramp, by weighted least squares."""
    level = direction * level
    fit = _contrasts(level, precision)
    fit[:, -1] += ENDED * (fit[:, -1] > 0)
    start, stop = map(int, np.unravel_index(fit.argmax(), fit.shape))
    if not fit.any():
        start, stop = 1, len(level)
    usual = _mean(level[:start], precision[:start])
    step = _mean(level[start:stop], precision[start:stop]) - usual
    # A step may leave one period partly affected, so a ramp must explain more than that.
    edge, sides = slice(start - 1, start + 1), (precision[:start].sum(), precision[start:].sum())
    misfit = precision[edge] * (level[edge] - (usual, usual + step)) ** 2
    partial = (misfit / np.maximum(1 - precision[edge] / np.maximum(sides, 1e-9), 1e-3)).max()
    if ramp := _ramp(level, precision, to_beat=fit.max() + partial + GRADUAL):
        return ramp

    # Each element against all those before it.
    known = np.maximum(np.cumsum(precision), 1e-12)
    rise = level[1:] - (np.cumsum(precision * level) / known)[:-1]
    chi_squared = rise**2 * precision[1:] * known[:-1] / known[1:]

    def stands_out(place: int, z: float, part: float) -> bool:
        return bool(rise[place - 1] > part * abs(step) and chi_squared[place - 1] > z**2)

    first = next((n for n in range(1, start) if stands_out(n, EPISODE_Z, SMALLEST_EPISODE)), start)
    part = SMALLEST_PART
    while first > 1 and stands_out(first - 1, PART_Z, part):
        first, part = first - 1, SMALLEST_FURTHER_PART
    close = np.flatnonzero(fit.max(axis=1) >= fit.max() - RULED_OUT)
    return Dated(first, range(start, stop), frozenset({first, *close.tolist()}))


def sharpest_stretch(totals: Floats, counts: NDArray[np.floating], usual: float) -> range:
    """The run of slices that is furthest from the usual mean, for its size."""
    excess, size = (np.append(0, np.cumsum(part)) for part in (totals - usual * counts, counts))
    inside = size - size[:, None]
    fit = np.where(inside > 0, (excess - excess[:, None]) ** 2 / np.maximum(inside, 1), 0)
    return range(*np.unravel_index(fit.argmax(), fit.shape))


def _ramp(level: Floats, precision: Floats, to_beat: float) -> Dated | None:
    """A change reaches a long look-back window little by little."""
    shapes, starts, stops = _ramps(len(level))
    rise = shapes @ (precision * (level - _mean(level, precision)))
    variance = shapes**2 @ precision - (shapes @ precision) ** 2 / precision.sum()
    fit = np.where(rise > 0, rise**2 / np.maximum(variance, 1e-9), 0) * (precision[starts] > 0)
    if fit.max() <= to_beat:
        return None
    first, last = int(starts[fit.argmax()]), int(np.flatnonzero(precision)[-1])
    main = range(min(int(stops[fit.argmax()]), last), len(level))
    close = starts[fit >= fit.max() - RULED_OUT].tolist()
    return Dated(first, main, frozenset({*close, *range(first, main.start)}), gradual=True)


@cache
def _ramps(size: int) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    starts, lengths = (grid.ravel() for grid in np.meshgrid(np.arange(1, size), RAMP_LENGTHS))
    shapes = np.clip((np.arange(size) - starts[:, None] + 0.5) / lengths[:, None], 0, 1)
    return shapes, starts, starts + lengths


def _contrasts(level: Floats, precision: Floats) -> Floats:
    """Chi-squared for each start and stop of a stretch that lies above the rest."""
    centred = precision * (level - _mean(level, precision))
    excess, weight = (np.append(0, np.cumsum(part)) for part in (centred, precision))
    inside, rise = weight - weight[:, None], excess - excess[:, None]
    possible = (inside > 0) & (rise > 0) & np.append(precision > 0, False)[:, None]
    possible[0] = False
    variance = inside * (1 - inside / weight[-1])
    return np.divide(rise**2, variance, out=np.zeros_like(rise), where=possible)


def _mean(level: Floats, precision: Floats) -> float:
    return float(level @ precision / precision.sum()) if precision.any() else 0.0
