"""Which policy to adopt."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ehrdrift.stats.estimates import Estimates


def recommend(
    updates: Sequence[int], gains: Mapping[str, Estimates], margins: Mapping[str, float]
) -> int | None:
    """Of the policies not shown to be worse than another, the one with the fewest updates.

    Weak evidence decides nothing: it must be shown to be within the margins of the rest of them.
    """
    if not gains or not any(updates):
        return None
    # Each is indexed by a policy, then by its rival.
    close = np.ones((len(updates), len(updates)), dtype=bool)
    worse = ~close
    for (name, gain), policy in product(gains.items(), range(len(updates))):
        lower, upper = gain.derive(gain.values - gain.values[policy]).simultaneous_interval()
        close[policy] &= upper < margins[name]
        worse[policy] |= (lower > 0) & (upper >= margins[name])
    contenders = np.flatnonzero(~worse.any(axis=1)).tolist()
    cheapest = min(contenders, key=lambda policy: updates[policy], default=None)
    return cheapest if cheapest is not None and close[cheapest, contenders].all() else None
