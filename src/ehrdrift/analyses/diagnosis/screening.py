"""Tests every signal against the training window, in each period and in runs of periods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ehrdrift.analyses.diagnosis.signals import Signals
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Index
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.shifts import Tally, log_odds_ratio, shared_dispersion, shift_statistic

PREDICTIVE_Z = 3.0
TOLERANCE = 0.1  # of an association, which moves a little with the outcome rate and the case mix


class Tested(NamedTuple):
    """Runs of periods by signals. For `level` and `precision`, the training window comes first."""

    z: Floats
    freedom: Floats
    """Zero where there is too little to test."""
    level: Floats
    precision: Floats


@dataclass(frozen=True)
class Screen:
    """Each signal's strongest test, and its course over single periods."""

    z: Floats
    p_value: Floats
    """Times the number of tests in this screen (Bonferroni)."""
    level: Floats
    precision: Floats


def screen_shifts(signals: Signals) -> Screen:
    runs = _runs(signals.sample.step, signals.sample.steps)
    return _strongest(_shifts(signals.tally(member, sets)) for member, sets in runs)


def screen_relations(signals: Signals, steady: NDArray[np.bool_]) -> Screen:
    """Only `steady` signals are tested, since a broken feature loses its relation as well.

    Each feature is taken alone and without the model, so a fault in one cannot leak into another.
    """
    label, feature = signals.sample.label, np.array([signal.feature for signal in signals.each])
    outcome = np.nan_to_num(label).astype(np.intp)
    return _strongest(
        _relations(
            signals.tally(np.where(np.isnan(label), -1, 2 * member + outcome), 2 * sets),
            feature,
            steady,
        )
        for member, sets in _runs(signals.sample.step, signals.sample.steps)
    )


def _runs(step: Index, steps: int) -> Iterator[tuple[Index, int]]:
    """Later periods in runs of 1, 2, 4 and so on, counted back from the last."""
    later = steps - 1
    for length in (2**power for power in range((later - 1).bit_length() + 1)):
        runs = -(-later // length)
        yield np.where(step > 0, runs - (later - step) // length, 0), runs + 1


def _strongest(lengths: Iterator[Tested]) -> Screen:
    tests, best = 0, []
    for length, tested in enumerate(lengths):
        if not length:
            level, precision = tested.level, tested.precision
        usable = tested.freedom > 0
        tests += int(usable.sum())
        z = np.where(usable, tested.z, 0)
        place = np.abs(z).argmax(axis=0), np.arange(z.shape[1])
        best.append((z[place], 2 * stdtr(np.maximum(tested.freedom[place], 1), -np.abs(z[place]))))
    z, p_value = map(np.array, zip(*best, strict=True))
    strongest = z[np.abs(z).argmax(axis=0), np.arange(z.shape[1])]
    return Screen(strongest, np.minimum(p_value.min(axis=0) * max(tests, 1), 1), level, precision)


def _freedom(sets: Tally) -> Floats:
    own = np.where(sets.count >= FEWEST_PATIENTS, sets.units - 1, 0)
    return np.minimum(own[0], own[1:])


def _shifts(sets: Tally) -> Tested:
    before, after = sets.of(slice(1)), sets.of(slice(1, None))
    pooled = (sets.count * sets.mean).sum(axis=0) / np.maximum(sets.count.sum(axis=0), 1)
    dispersion = np.median(shared_dispersion(before, after), axis=0)
    precision = sets.count / (dispersion * np.maximum(pooled * (1 - pooled), 1e-9))
    return Tested(shift_statistic(before, after), _freedom(sets), sets.mean, precision)


def _relations(sets: Tally, feature: Index, steady: NDArray[np.bool_]) -> Tested:
    negatives, positives = sets.of(slice(0, None, 2)), sets.of(slice(1, None, 2))
    without, with_ = (shared_dispersion(side.of(slice(1)), side) for side in (negatives, positives))
    # A few outcomes may all lack a rare code, and then show no spread of their own.
    rows_a_unit = np.maximum(negatives.count / np.maximum(negatives.units, 1), 1)
    dispersions = without, np.maximum(with_, without / rows_a_unit)
    ratio, variance = log_odds_ratio(negatives, positives, dispersions)
    freedom = np.minimum(_freedom(negatives), _freedom(positives)) * steady
    predictive = (freedom > 0) & (ratio[0] ** 2 > PREDICTIVE_Z**2 * variance[0])
    weight = predictive / (variance[0] + variance[1:])
    # Noisier labels weaken every feature in proportion, and that is no finding about any one.
    evidence = _of_other_features(weight * ratio[0] ** 2, feature)
    known = evidence > 1e-6
    evidence = np.where(known, evidence, np.inf)
    general = np.where(known, _of_other_features(weight * ratio[0] * ratio[1:], feature), 0)
    general = np.where(known, np.clip(general / evidence, 0, None), 1)
    moved, slack = ratio[1:] - ratio[0], TOLERANCE * np.abs(ratio[0])
    plain = (moved - np.clip(moved, -slack, slack)) / np.sqrt(variance[1:] + variance[0])
    doubt = variance[1:] + general**2 * variance[0]
    allowing = (ratio[1:] - general * ratio[0]) / np.sqrt(doubt)
    z = np.where(plain * allowing > 0, np.sign(plain) * np.minimum(abs(plain), abs(allowing)), 0)
    labelled = np.minimum(negatives.count, positives.count) > 0
    return Tested(z, freedom, ratio, labelled / variance)


def _of_other_features(terms: Floats, feature: Index) -> Floats:
    own = np.array([np.bincount(feature, row)[feature] for row in terms])
    return terms.sum(axis=1, keepdims=True) - own
