"""Shapley values by group and category, and the tests between categories."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.measuring import difference_columns, metric_named
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.shapley import blamed, carries, scaled, shapley_values
from ehrdrift.stats.verdicts import decay_interval

Row = dict[str, Any]
Categories = dict[str, str | None]
"""Each group's category, in the study's order."""


class Game:
    """The groups' values for one metric and subgroup, from the subsets' worth by period."""

    def __init__(self, metric: str, worth: dict[str, Estimates], empty_value: float | None) -> None:
        def with_empty_value(period: str) -> Floats:
            values = worth[period].values.copy()
            if empty_value is not None:
                values[0] = empty_value
            return values

        reference, kind = worth[REFERENCE], metric_named(metric)
        # Always against a constant prediction, since any other empty value makes noise look useful.
        self.usefulness = reference.derive(shapley_values(-kind.loss(reference.values)))
        self.initial = reference.derive(shapley_values(with_empty_value(REFERENCE)))
        self.decays: dict[str, Estimates] = {}
        self.total_lower: dict[str, float] = {}
        for period in worth.keys() - {REFERENCE}:
            decays = kind.decay(with_empty_value(REFERENCE), with_empty_value(period))
            self.decays[period] = shares = worth[period].derive(shapley_values(decays), reference)
            total = shares.derive(shares.values.sum(axis=0))
            lower, _ = decay_interval(kind, total, reference[-1], worth[period][-1])
            self.total_lower[period] = float(lower)


def family_rows(games: dict[str, Game], categories: Categories) -> Iterator[tuple[str, Row]]:
    """Rows with their table's name. The flags hold for all these subgroups' groups at once."""
    usefulness = Estimates.stack([game.usefulness for game in games.values()])
    carrying = carries(usefulness)
    blame = {
        period: blamed(usefulness, Estimates.stack([g.decays[period] for g in games.values()]))
        for period in next(iter(games.values())).decays
    }
    for index, (subgroup, game) in enumerate(games.items()):
        quantity: Row = {"subgroup": subgroup, "quantity": "initial", "period": REFERENCE}
        yield from _quantity_rows(quantity, game.initial, categories, {"carries": carrying[index]})
        for period, decay in game.decays.items():
            total_lower = game.total_lower[period]
            quantity |= {"quantity": "decay", "period": period, "total_lower": total_lower}
            flags = {"blamed": blame[period][index]}
            yield from _quantity_rows(quantity, decay, categories, flags)


def _quantity_rows(
    quantity: Row, values: Estimates, categories: Categories, flags: dict[str, NDArray[np.bool_]]
) -> Iterator[tuple[str, Row]]:
    unflagged = quantity | {"carries": False, "blamed": False}
    for index, (name, row) in enumerate(zip(categories, _value_rows(values), strict=True)):
        group = {"level": "group", "name": name, "category": categories[name]}
        yield "shapley", unflagged | group | row | {flag: on[index] for flag, on in flags.items()}
    names = [name for name in dict.fromkeys(categories.values()) if name is not None]
    if not names:
        return
    belongs = np.array([[own == name for own in categories.values()] for name in names])
    means = values.derive(belongs / belongs.sum(axis=1, keepdims=True) @ values.values)
    for name, row in zip(names, _value_rows(means), strict=True):
        category = {"level": "category", "name": name, "category": name}
        yield "shapley", unflagged | category | row
    for first, second in combinations(range(len(names)), 2):
        difference = means.derive(means.values[first] - means.values[second])
        pair = {"first": names[first], "second": names[second]}
        yield "contrasts", quantity | pair | _test_columns(difference)


def _value_rows(values: Estimates) -> Iterator[Row]:
    shares = values.derive(scaled(values.values))
    lower, upper = np.clip(shares.interval(), -1, 1)
    for index, share in enumerate(shares.estimate):
        interval = {"scaled_lower": lower[index], "scaled_upper": upper[index]}
        yield _test_columns(values[index]) | {"scaled": share} | interval


def _test_columns(value: Estimates) -> Row:
    return difference_columns(value) | {"p_value": float(value.p_value)}
