"""Gathers the changes that happened together, as in a vocabulary switch or a feed's outage."""

from collections import defaultdict

import numpy as np

from ehrdrift.analyses.diagnosis.changes import Change, classified
from ehrdrift.analyses.diagnosis.signals import Signals
from ehrdrift.stats.change_points import date_change

Story = list[Change]
"""Its clearest change comes first, and dates it."""
SWITCH = ("vanished", "appeared")


def gather(signals: Signals, changes: list[Change]) -> list[Story]:
    """Features of one group that came or went together. Any other change stands alone."""
    alone: list[Story] = []
    switches: dict[str, list[Story]] = defaultdict(list)
    rates: dict[tuple[str, str, bool], list[Story]] = defaultdict(list)
    for change in sorted(changes, key=_clearest_first):
        group = signals.sample.features[change.signal.feature].group
        if change.kind == "relation" or change.signal.aspect != "presence":
            alone.append([change])
        elif change.kind in SWITCH:
            _join(switches[group], change)
        elif not _join_switch(signals, switches[group], change):
            _join(rates[group, change.kind, change.z > 0], change)
    switched = [_dated_as_one(signals, story) for own in switches.values() for story in own]
    return [*switched, *(story for own in rates.values() for story in own), *alone]


def _clearest_first(change: Change) -> tuple[bool, bool, float]:
    return change.kind != "vanished", change.kind != "appeared", -abs(change.z)


def _coincide(leader: Change, other: Change) -> bool:
    """A rare code may show no change until the first period that is wholly affected."""
    starts = set(other.dated.starts)
    if other.kind == "appeared" and not other.level[0]:
        starts.update(range(np.flatnonzero(other.level)[0], other.dated.first))
    return not starts.isdisjoint(range(leader.dated.first, leader.dated.main.start + 1))


def _join(stories: list[Story], change: Change) -> None:
    for story in stories:
        if _coincide(story[0], change):
            story.append(change)
            return
    stories.append([change])


def _join_switch(signals: Signals, stories: list[Story], change: Change) -> bool:
    """A rare code that was dated too early seems only to have thinned out."""
    for story in stories:
        if _coincide(story[0], change):
            redated = classified(signals, change, story[0].dated)
            if redated.kind in SWITCH:
                story.append(redated)
                return True
    return False


def _dated_as_one(signals: Signals, story: Story) -> Story:
    """Many codes date a switch better than any one of them."""
    if len(story) == 1:
        return story
    level = np.sum([np.sign(change.z) * change.level for change in story], axis=0)
    variance = np.sum([1 / np.maximum(change.precision, 1e-9) for change in story], axis=0)
    dated = date_change(level, 1 / variance, 1)
    redated = [classified(signals, change, dated) for change in story]
    return [new if new.kind == old.kind else old for old, new in zip(story, redated, strict=True)]
