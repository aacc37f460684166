"""Pairwise Shapley interactions in the reference, and which groups stand in for one another."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.shapley import carries, interaction_values, shapley_values, values_apart

LEAST_OVERLAP = 0.5


def interaction_rows(
    metric: str, worth: Estimates, groups: Sequence[str]
) -> Iterator[dict[str, Any]]:
    if len(groups) < 2:
        return
    interactions = worth.derive(interaction_values(worth.values))
    lower, upper = interactions.simultaneous_interval()
    columns: dict[str, NDArray[Any]] = {
        "estimate": interactions.estimate,
        "lower": lower,
        "upper": upper,
        "stand_in": np.zeros(len(lower), dtype=bool),
    }
    if metric == "auroc":
        columns["overlap"], columns["stand_in"] = standing_in(worth)
    for index, (first, second) in enumerate(combinations(groups, 2)):
        pair = {"first": first, "second": second}
        yield pair | {column: values[index] for column, values in columns.items()}


def standing_in(auroc: Estimates) -> tuple[Floats, NDArray[np.bool_]]:
    """For each pair: the share of the weaker group's gain that the other also gives, and a flag.

    AUROC has diminishing returns, so any two useful groups interact negatively in it. Squared
    binormal separation adds up over independent groups, which leaves only a real overlap.
    """
    distance = ndtri(np.clip(auroc.values, 0.001, 0.999))
    separation = distance * np.abs(distance)
    shared, weaker = -interaction_values(separation), values_apart(separation).min(axis=0)
    useful = carries(auroc.derive(shapley_values(auroc.values)))
    both = np.array([all(pair) for pair in combinations(useful, 2)]) & (weaker[:, 0] > 0)
    excess, _ = auroc.derive(shared - LEAST_OVERLAP * weaker).simultaneous_interval()
    return shared[:, 0] / np.where(both, weaker[:, 0], np.nan), both & (excess > 0)
