"""Episodes of illness within a stay, each of which builds up, holds and fades."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ehrdrift.sources.simulated.clock import Floats, Ints


class Strain(IntEnum):
    """The ways in which an episode shows. A level of 1 is a typical full-blown case."""

    INFLAMMATION = 0
    SHOCK = 1
    HYPOXIA = 2
    KIDNEY_INJURY = 3
    ORGAN_FAILURE = 4  # of the liver, clotting and brain


def by_strain(**values: float) -> Floats:
    row = np.zeros(len(Strain))
    row[[Strain[name.upper()] for name in values]] = list(values.values())
    return row


@dataclass(frozen=True)
class Episode:
    """One kind of episode, with an entry for every stay. Durations are in seconds."""

    shows_as: Floats
    """Its weight on each strain."""
    peak: Ints
    """NEVER in a stay without it."""
    size: Floats
    build_up: Floats
    hold: Floats
    fade: float

    def level(self, stay: Ints, time: Ints) -> Floats:
        since_peak = time - self.peak[stay]
        rising = 1 + since_peak / self.build_up[stay]
        fading = 1 - (since_peak - self.hold[stay]) / self.fade
        level: Floats = self.size[stay] * np.clip(np.minimum(rising, fading), 0, 1)
        return level
