"""Settles one kind of change, and its date, for each feature that the screens pick out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ehrdrift.analyses.diagnosis.bystanders import without_bystanders
from ehrdrift.analyses.diagnosis.screening import Screen, screen_relations, screen_shifts
from ehrdrift.analyses.diagnosis.signals import Signal, Signals
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.change_points import Dated, date_change, sharpest_stretch
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.rescaling import common_factor
from ehrdrift.stats.running import Running

Kind = Literal["vanished", "appeared", "missingness", "scale", "distribution", "relation"]
CERTAIN = ("vanished", "appeared", "scale")
"""No change in the patients looks like these."""
REMNANT = 0.1  # of its rate, that a feature may keep and still have vanished
SLIGHT = 0.2  # standard deviations: a smaller shift does not explain a changed relation
SLICES, BEYOND_CHANCE = 24, 30.0  # the latter in units of chi-squared


@dataclass(frozen=True, eq=False)
class Change:
    index: int
    """Of its signal."""
    signal: Signal
    kind: Kind
    level: Floats
    precision: Floats
    """Its signal's course, from the training window on."""
    dated: Dated
    core: slice
    """The sample's rows in which the change is in full force."""
    z: float
    p_value: float
    size: float
    """In standard deviations of the signal."""
    factor: float = np.nan


def find_changes(signals: Signals, false_alarms: float) -> list[Change]:
    """Half the allowance of false alarms goes to shifts, and half to relations."""
    if not signals.each:
        return []
    found = {}
    shifts = screen_shifts(signals)
    for feature, indices in _significant(signals, shifts, false_alarms / 2):
        # The strongest signal of each aspect. A certain fault explains the others.
        by_aspect = {signals.each[index].aspect: index for index in reversed(indices)}
        shifted = [_dated(signals, shifts, index, "distribution") for index in by_aspect.values()]
        options = [classified(signals, change, change.dated) for change in shifted]
        found[feature] = max(options, key=_precedence)
    loud = {key for key, each in found.items() if each.kind in CERTAIN or each.size >= SLIGHT}
    # Whether extreme values go with the outcome depends on how common the outcome is.
    steady = np.array([s.feature not in loud and s.aspect != "spread" for s in signals.each])
    relations = screen_relations(signals, steady)
    suspects = [indices[0] for _, indices in _significant(signals, relations, false_alarms / 2)]
    for index in without_bystanders(signals, suspects):
        found[signals.each[index].feature] = _dated(signals, relations, index, "relation")
    return list(found.values())


def _precedence(change: Change) -> tuple[bool, bool, bool, float]:
    certain, whole = change.kind in CERTAIN, change.signal.aspect == "presence"
    return certain, certain and whole, change.kind == "vanished", abs(change.z)


def _significant(signals: Signals, screen: Screen, level: float) -> Iterator[tuple[int, list[int]]]:
    """Each feature with its significant signals, strongest first."""
    by_feature = defaultdict(list)
    for index in sorted(np.flatnonzero(screen.p_value < level), key=lambda n: -abs(screen.z[n])):
        by_feature[signals.each[index].feature].append(int(index))
    yield from by_feature.items()


def _dated(signals: Signals, screen: Screen, index: int, kind: Kind) -> Change:
    z, p_value = screen.z[index], 2 * screen.p_value[index]
    course = screen.level[:, index], screen.precision[:, index]
    dated = date_change(*course, np.sign(z))
    core = _core(signals, dated)
    if kind == "relation" and np.isnan(signals.sample.label[core]).all():
        core = signals.sample.span(dated.main)  # only its first period has outcomes yet
    return Change(index, signals.each[index], kind, *course, dated, core, z, p_value, size=1.0)


def _core(signals: Signals, dated: Dated) -> slice:
    """The first period may be affected in part, or still have older records in its look-back."""
    return signals.sample.span(dated.main[1:] if len(dated.main) > 2 else dated.main)


def classified(signals: Signals, change: Change, dated: Dated) -> Change:
    """A shift's kind, size and core, if these are its dates."""
    change = replace(change, kind="distribution", dated=dated, core=_core(signals, dated))
    sample, signal, before = signals.sample, change.signal, change.level[0]
    rows, scores = signals.running(signal)
    trained, start, stop = np.searchsorted(
        rows, (sample.training.stop, change.core.start, change.core.stop)
    )
    if start == stop:
        start, stop = trained, len(rows)
    precision = change.precision[0] / trained
    start, stop = _in_full_force(scores, start, stop, before, precision)
    after, spread = scores.mean_and_sd(start, stop)
    spread = max(spread, scores.mean_and_sd(0, trained)[1], abs(after - before), 1e-9)
    core = slice(int(rows[start]), int(rows[stop - 1]) + 1)
    change = replace(change, core=core, size=abs(after - before) / spread)
    if signal.is_share:
        if min(before, after) < REMNANT * max(before, after):
            return replace(change, kind="vanished" if after < before else "appeared")
        recorded = signal.aspect == "presence" and not sample.features[signal.feature].is_code
        return replace(change, kind="missingness") if recorded else change
    column = signal.columns[0]
    factor = common_factor(*(sample.cells(column, span)[1] for span in (sample.training, core)))
    if factor and sample.columns[column].kind == "value":
        return replace(change, kind="scale", factor=factor)
    return change


def _in_full_force(scores: Running, start: int, stop: int, usual: float, precision: float) -> Index:
    """The ends of a stretch that is clearly more changed than the rest. Rows are in time order."""
    edges = start + np.unique(np.linspace(0, stop - start, SLICES + 1).astype(np.intp))
    stretch = sharpest_stretch(scores.totals(edges), np.diff(edges) * 1.0, usual)
    ends, whole = edges[[stretch.start, stretch.stop]], edges[[0, -1]]
    part, total = (
        precision * (scores.totals(pair)[0] - usual * np.ptp(pair)) ** 2 / max(np.ptp(pair), 1)
        for pair in (ends, whole)
    )
    return ends if part > total + BEYOND_CHANCE else whole
