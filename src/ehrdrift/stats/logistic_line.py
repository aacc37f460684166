"""Logistic fits of the label on one transform x of the risk, for every bootstrap replicate.

Every replicate needs its own fit, so rows are pooled into bins: narrow in x, small in mass and
of one label. A bin stands at its replicate's own mean, which leaves an error of second order.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Weights

EDGE = 1e-15  # risks this close to 0 or 1 are left out, as in the source of ACE
WIDEST_BIN = 0.06  # in x, and in the fitted log odds
MASS_BINS = 160
SATURATED = 20  # log odds beyond which the fit is flat, so that separated classes need few bins
MOST_STEPS = 100


class Lines(NamedTuple):
    slope: Floats
    distance: Floats
    """The mean absolute difference between the fitted and the given risks."""


def fit_lines(
    labels: NDArray[np.bool_],
    risks: Floats,
    weights: Weights,
    transform: Callable[[Floats], Floats],
) -> Lines:
    rows = np.flatnonzero((risks > EDGE) & (risks < 1 - EDGE))
    if not len(rows):
        return Lines(*np.full((2, weights.shape[1]), np.nan))
    labels, risks = labels[rows], risks[rows]
    x = transform(risks)
    x -= np.median(x)
    intercept, slope = fit_logistic_line(x, labels, np.ones(len(x)), 0.0, 0.0)
    by_mass = np.searchsorted(np.quantile(x, np.linspace(0, 1, MASS_BINS)), x)
    rising_odds = np.clip(np.sign(slope) * (intercept + slope * x), -SATURATED, SATURATED)
    stretched = x + (1 - 1 / max(abs(slope), 1)) * rising_odds
    by_width = np.floor(stretched / WIDEST_BIN).astype(np.int64)
    # Both indices rise with x, so their sum changes wherever either does.
    keys, bins = np.unique(2 * (by_mass + by_width) + labels, return_inverse=True)
    if abs(slope) * x.std() > 10:  # separated classes: a poor place for the replicates to start
        intercept = slope = 0.0
    return Lines(*_replicates(x, risks, rows, bins, keys % 2 == 1, weights, intercept, slope))


@njit(cache=True, error_model="numpy")
def _replicates(
    x: Floats,
    risks: Floats,
    rows: NDArray[np.intp],
    bins: NDArray[np.intp],
    positive: NDArray[np.bool_],
    weights: Weights,
    intercept: float,
    slope: float,
) -> tuple[Floats, Floats]:
    replicates = weights.shape[1]
    sums = np.zeros((len(positive), 3, replicates))
    for index, row in enumerate(rows):
        mass, x_sum, risk_sum = sums[bins[index], 0], sums[bins[index], 1], sums[bins[index], 2]
        for b in range(replicates):
            mass[b] += weights[row, b]
            x_sum[b] += weights[row, b] * x[index]
            risk_sum[b] += weights[row, b] * risks[index]
    slopes, errors = np.full(replicates, np.nan), np.full(replicates, np.nan)
    mass, centre = np.empty(len(positive)), np.empty(len(positive))
    for b in range(replicates):
        total = outcomes = error = 0.0
        for k in range(len(positive)):
            mass[k] = sums[k, 0, b]
            centre[k] = sums[k, 1, b] / max(mass[k], 1)
            total += mass[k]
            outcomes += mass[k] * positive[k]
        if outcomes == 0 or outcomes == total:
            continue
        level, rise = fit_logistic_line(centre, positive, mass, intercept, slope)
        for k in range(len(positive)):
            error += abs(mass[k] / (1 + np.exp(-level - rise * centre[k])) - sums[k, 2, b])
        slopes[b], errors[b] = rise, error / total
    return slopes, errors


@njit(cache=True, error_model="numpy")
def fit_logistic_line(
    x: Floats, labels: NDArray[np.bool_], mass: Floats, intercept: float, slope: float
) -> tuple[float, float]:
    """Newton's method, backing off while a step ends steeply downhill."""
    step_intercept = step_slope = promised = 0.0
    total = mass.sum()
    for _ in range(MOST_STEPS):
        g0 = g1 = h00 = h01 = h11 = 0.0
        for k in range(len(x)):
            fitted = 1 / (1 + np.exp(-intercept - slope * x[k]))
            residual, curvature = mass[k] * (labels[k] - fitted), mass[k] * fitted * (1 - fitted)
            g0, g1 = g0 + residual, g1 + residual * x[k]
            h00, h01, h11 = h00 + curvature, h01 + curvature * x[k], h11 + curvature * x[k] ** 2
        if g0 * step_intercept + g1 * step_slope < -0.3 * promised:
            step_intercept, step_slope, promised = step_intercept / 2, step_slope / 2, promised / 2
            intercept, slope = intercept - step_intercept, slope - step_slope
            continue
        h00 += 1e-12
        spread = h11 - h01**2 / h00
        # With one distinct risk there is no slope to fit.
        step_slope = (g1 - g0 * h01 / h00) / spread if spread > 1e-10 * h11 + 1e-30 else 0.0
        step_intercept = (g0 - h01 * step_slope) / h00
        intercept, slope = intercept + step_intercept, slope + step_slope
        promised = g0 * step_intercept + g1 * step_slope
        if promised < 1e-6 * total:
            break
    return intercept, slope
