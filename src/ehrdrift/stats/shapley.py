"""Exact Shapley values, for any number of games at once."""

from math import comb

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats


def shapley_values(worth: Floats) -> Floats:
    """From the worth of all 2^N coalitions on the first axis to the values of the N players.

    Player i is in coalition c if bit i of c is set.
    """
    players = len(worth).bit_length() - 1
    if players < 1 or len(worth) != 2**players:
        raise ValueError(f"expected the worth of 2^N coalitions, but got {len(worth)}")
    member = (np.arange(len(worth)) >> np.arange(players)[:, None]) & 1
    others = member.sum(axis=0) - member
    share = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    return np.tensordot(np.where(member, 1, -1) * share[others], worth, axes=1)


def scaled(values: Floats) -> Floats:
    """Each player's value over the sum of all the players' absolute values."""
    with np.errstate(invalid="ignore"):
        return values / np.abs(values).sum(axis=0)


def blamed(usefulness: Estimates, decay: Estimates) -> NDArray[np.bool_]:
    """The players whose decay is clearly above zero, and above their share by usefulness.

    Noisier labels make every useful player decay in proportion, which is nobody's fault.
    """
    useful = np.maximum(usefulness.values, 0)
    with np.errstate(invalid="ignore"):
        fair_share = decay.values.sum(axis=0) * useful / useful.sum(axis=0)
    excess = decay.derive(decay.values - fair_share, usefulness)
    return (decay.simultaneous_interval()[0] > 0) & (excess.simultaneous_interval()[0] > 0)
