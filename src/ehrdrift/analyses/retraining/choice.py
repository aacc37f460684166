"""Which policy to adopt."""

from collections.abc import Mapping, Sequence

import numpy as np

from ehrdrift.stats.estimates import Estimates


def recommend(
    updates: Sequence[int], gains: Mapping[str, Estimates], margins: Mapping[str, float]
) -> int | None:
    """The policy with the fewest updates that is shown to be within the margins of all others.

    Weak evidence decides nothing: a cheaper policy is passed over only if it is shown to be worse.
    """
    if not gains or not any(updates):
        return None
    for policy in np.argsort(updates, kind="stable"):
        close, worse = True, False
        for name, gain in gains.items():
            lower, upper = gain.derive(gain.values - gain.values[policy]).simultaneous_interval()
            close &= bool((upper < margins[name]).all())
            worse |= bool(((lower > 0) & (upper >= margins[name])).any())
        if close:
            return int(policy)
        if not worse:
            return None
    return None
