"""The evidence for a change in the user's own units: before and after, and period by period."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.diagnosis.changes import Change
from ehrdrift.analyses.diagnosis.sample import Sample
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Index
from ehrdrift.stats.rounding import BASE, blurred, rounded, rounded_share

FEW_VALUES = 12  # with no more than these, quartiles hide a change and a mean shows it
OUTCOMES = {"with the outcome": 1, "without the outcome": 0}


class Level(NamedTuple):
    estimate: float
    shown_estimate: float
    """From rounded counts, for the shareable files."""
    patients: int
    """The fewest that it, or its complement, rests on. A complement of nobody does not count.

    For a share of zero it may be too low, but never falsely under the small-cell limit.
    """
    lower: float = np.nan
    upper: float = np.nan
    """Quartiles."""


class Gauge(NamedTuple):
    measure: str
    read: Callable[[Index], Level]


def gauge(sample: Sample, changes: list[Change]) -> Gauge:
    """For several changes, how many of their features a sample has."""
    signal = changes[0].signal
    if len(changes) > 1:
        counts = np.zeros(len(sample.rows), dtype=np.intp)
        for change in changes:
            counts[sample.holders(change.signal.columns)] += 1
        return Gauge("count", lambda rows: _count(sample, rows, counts[rows], len(changes)))
    if signal.is_share:
        holders = sample.holders(signal.columns)
        return Gauge("share", lambda rows: _share_holding(sample, rows, holders))
    places, recorded = sample.cells(signal.columns[0])
    values = np.full(len(sample.rows), np.nan)
    values[places] = recorded
    coarse = len(np.unique(recorded)) <= FEW_VALUES

    def read(rows: Index) -> Level:
        rows = rows[~np.isnan(values[rows])]
        if not len(rows):
            return Level(np.nan, np.nan, 0)
        lower, median, upper = np.quantile(values[rows], [0.25, 0.5, 0.75], method="nearest")
        if coarse:
            patients = _share(sample, rows, values[rows] == median).patients
            # The mean of two values is a share in disguise.
            mean, least, span = values[rows].mean(), recorded.min(), np.ptp(recorded) or 1
            shown = least + span * rounded_share((mean - least) / span, len(rows))
            return Level(mean, blurred(shown), patients)
        return Level(median, blurred(median), sample.patients(rows), lower, upper)

    return Gauge("mean" if coarse else "median", read)


def evidence(sample: Sample, change: Change) -> dict[str, Any]:
    measure, read = gauge(sample, [change])
    spans = [sample.places[span] for span in (sample.training, change.core)]
    if change.kind == "relation":
        levels = [read(rows[sample.label[rows] == y]) for rows in spans for y in OUTCOMES.values()]
        text = "{} with the outcome and {} without, then {} and {}"
    else:
        levels, text = [read(rows) for rows in spans], "{}, then {}"
    opening = "in" if measure == "share" else measure
    quartiles = change.kind != "relation"
    return {
        "evidence": f"{opening} " + text.format(*(_written(x, measure, quartiles) for x in levels)),
        "evidence_patients": min(level.patients for level in levels),
    }


def curves(sample: Sample, story: list[Change]) -> Iterator[dict[str, Any]]:
    kinds: dict[str, list[Change]] = {}
    for change in story:
        kinds.setdefault(change.kind, []).append(change)
    period = sample.cohort.period[sample.rows]
    for kind, changes in kinds.items():
        measure, read = gauge(sample, changes)
        for index, each in enumerate(sample.cohort.periods):
            rows = np.arange(*np.searchsorted(period, (index, index + 1)))
            parts: dict[str, Index] = {kind: rows}
            if kind == "relation":
                parts = {name: rows[sample.label[rows] == y] for name, y in OUTCOMES.items()}
            for series, own in parts.items():
                named = {"series": series, "measure": measure, "period": each.label}
                level = read(own)
                shown = {"shown_lower": blurred(level.lower), "shown_upper": blurred(level.upper)}
                yield named | {"training": each.training} | level._asdict() | shown


def _share_holding(sample: Sample, rows: Index, holders: Index) -> Level:
    """For a rare code, a few rows show that those without it are not the smaller side."""
    own = holders[np.searchsorted(rows, holders) < np.searchsorted(rows, holders, side="right")]
    patients = sample.patients(own)
    others = sample.patients(rows[: 8 * (patients + FEWEST_PATIENTS)]) - patients
    if others >= max(patients, FEWEST_PATIENTS):
        share = len(own) / len(rows)
        return Level(share, rounded_share(share, len(rows)), patients or others)
    return _share(sample, rows, np.isin(rows, own))


def _share(sample: Sample, rows: Index, held: NDArray[np.bool_]) -> Level:
    return _count(sample, rows, held, 1)


def _count(sample: Sample, rows: Index, counts: NDArray[Any], most: int) -> Level:
    if not len(rows):
        return Level(np.nan, np.nan, 0)
    sides = (sample.patients(rows[counts > 0]), sample.patients(rows[counts < most]))
    shown = rounded(counts.sum(), BASE) / max(rounded(len(rows), BASE), BASE)
    return Level(float(counts.mean()), shown, min(filter(None, sides)))


def _written(level: Level, measure: str, quartiles: bool) -> str:
    if measure == "share":
        return f"{_digits(100 * level.shown_estimate)}%"
    if measure == "mean" or not quartiles:
        return _digits(level.shown_estimate)
    return f"{_digits(level.estimate)} (quartiles {_digits(level.lower)} to {_digits(level.upper)})"


def _digits(value: float) -> str:
    return f"{blurred(value):,.0f}" if abs(value) >= 100 else f"{value:z.3g}"
