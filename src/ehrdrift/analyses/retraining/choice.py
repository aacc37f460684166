"""Which policy to adopt, and whether to update now."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.estimates import Estimates

Gains = Mapping[str, Estimates]
"""For each judged metric, every policy's gain over the first, which never updates."""
Costs = Sequence[tuple[int, int]]


def recommend(costs: Costs, gains: Gains, margins: Mapping[str, float]) -> int | None:
    """Of the policies not shown to be worse than another, the cheapest shown close to the rest.

    Weak evidence decides nothing: one that updates must also be shown to gain something, and only a
    rival that is shown to trail by a whole margin can be ignored. Intervals hold for all rivals at
    once, which allows for the best having been picked on these same steps.
    """
    if not gains or not any(map(any, costs)):
        return None
    # Each is indexed by a policy, then by its rival.
    close = np.ones((len(costs), len(costs)), dtype=bool)
    worse, far_worse = ~close, ~close
    for (name, gain), policy in product(gains.items(), range(len(costs))):
        lower, upper = gain.derive(gain.values - gain.values[policy]).simultaneous_interval()
        close[policy] &= upper < margins[name]
        worse[policy] |= (lower > 0) & (upper >= margins[name])
        far_worse[policy] |= lower >= margins[name]
    useful = np.any([gain.simultaneous_interval()[0] > 0 for gain in gains.values()], axis=0)
    contenders = np.flatnonzero(~worse.any(axis=1)).tolist()
    for policy in sorted(contenders, key=costs.__getitem__):
        if close[policy, ~far_worse.any(axis=1)].all() and (
            useful[policy] or not any(costs[policy])
        ):
            return policy
    return None


def update_now(
    costs: Costs, gains: Gains, margins: Mapping[str, float], verdicts: Mapping[str, str]
) -> tuple[Literal["yes", "no", "unclear"], int | None]:
    """From the latest period alone: the answer and, if one is shown to help, the policy.

    `verdicts` are those of the first model, and catch a break that no update has yet seen.
    """
    harms = [
        (g.simultaneous_interval()[1] < 0) & (-g.estimate >= margins[n]) for n, g in gains.items()
    ]
    for name, gain in gains.items():
        helps: NDArray[np.bool_] = gain.simultaneous_interval()[0] > 0
        helps &= (gain.estimate >= margins[name]) & ~np.any(harms, axis=0)
        if helps.any():
            near_best = helps & (gain.estimate >= gain.estimate[helps].max() - margins[name])
            return "yes", min(np.flatnonzero(near_best).tolist(), key=costs.__getitem__)
    if "decayed" in verdicts.values():
        return "yes", None
    small = all((gain.simultaneous_interval()[1] < margins[n]).all() for n, gain in gains.items())
    return "no" if small and set(verdicts.values()) == {"stable"} else "unclear", None
