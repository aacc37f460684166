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
    member = _membership(len(worth))
    others = member.sum(axis=0) - member
    return np.tensordot((2 * member - 1) * _shares(len(member))[others], worth, axes=1)


def interaction_values(worth: Floats) -> Floats:
    """Grabisch and Roubens's index for each pair, in the order of `itertools.combinations`.

    It is how much more one player gains with the other present than with the other absent.
    """
    first, second, shares = _pairs(len(worth))
    return np.tensordot((2 * first - 1) * (2 * second - 1) * shares, worth, axes=1)


def values_apart(worth: Floats) -> Floats:
    """Two by pairs: the Shapley value of either player in the game that lacks the other."""
    first, second, shares = _pairs(len(worth))
    signs = np.stack([(2 * first - 1) * (1 - second), (2 * second - 1) * (1 - first)])
    return np.tensordot(signs * shares, worth, axes=1)


def _membership(coalitions: int) -> NDArray[np.intp]:
    players = coalitions.bit_length() - 1
    if players < 1 or coalitions != 2**players:
        raise ValueError(f"expected the worth of 2^N coalitions, but got {coalitions}")
    return (np.arange(coalitions) >> np.arange(players)[:, None]) & 1


def _shares(players: int) -> Floats:
    """By its size, the chance that a given coalition is the one that a player joins."""
    return np.array([1 / (players * comb(players - 1, size)) for size in range(players)])


def _pairs(coalitions: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Pairs by coalitions: whether each of the two is a member, and the share of the others."""
    member = _membership(coalitions)
    first, second = (member[players] for players in np.triu_indices(len(member), 1))
    return first, second, _shares(len(member) - 1)[member.sum(axis=0) - first - second]


def scaled(values: Floats) -> Floats:
    """Each player's value over the sum of all the players' absolute values."""
    with np.errstate(invalid="ignore"):
        return values / np.abs(values).sum(axis=0)


def carries(usefulness: Estimates) -> NDArray[np.bool_]:
    return usefulness.simultaneous_interval()[0] > 0


def blamed(usefulness: Estimates, decay: Estimates) -> NDArray[np.bool_]:
    """The players whose decay is clearly above zero, and above their share by usefulness.

    Noisier labels make every useful player decay in proportion, which is nobody's fault.
    Players are the last axis of the estimates. Any before it are more games in the same family.
    """
    useful = np.maximum(usefulness.values, 0)
    with np.errstate(invalid="ignore"):
        shares = useful / useful.sum(axis=-2, keepdims=True)
    fair_share = decay.values.sum(axis=-2, keepdims=True) * shares
    excess = decay.derive(decay.values - fair_share, usefulness)
    return (decay.simultaneous_interval()[0] > 0) & (excess.simultaneous_interval()[0] > 0)
