"""Exact Shapley values of a game of your own."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ehrdrift.stats import shapley


def shapley_values(worth: Mapping[Iterable[str], float] | pd.Series) -> pd.Series:
    """Each player's mean gain on joining the others, over all orders of joining.

    `worth` has an entry for each of the 2^N subsets, the empty one too. A subset is a tuple or
    frozenset of names, or names joined by `+` as in `attribution/subsets.csv`. The values add up
    to the worth of all players less that of none.
    """
    subsets = [_members(key) for key, _ in worth.items()]
    players = list(dict.fromkeys(name for subset in subsets for name in subset))
    places = [sum({1 << players.index(name) for name in subset}) for subset in subsets]
    if not players or not len(places) == len(set(places)) == 2 ** len(players):
        raise ValueError(
            f"worth: {len(players)} players have {2 ** len(players):,} subsets, with the empty "
            f"one, and each is needed once. Found {len(set(places)):,} in {len(places):,} entries."
        )
    ordered = np.empty(len(places))
    ordered[places] = [value for _, value in worth.items()]
    if not np.isfinite(ordered).all():
        raise ValueError("worth: every subset needs a finite number.")
    return pd.Series(shapley.shapley_values(ordered), players, name="shapley")


def _members(subset: Iterable[str] | float) -> tuple[str, ...]:
    if isinstance(subset, float):  # pandas reads the empty subset's name as NaN
        return ()
    return tuple(filter(None, subset.split("+")) if isinstance(subset, str) else subset)
