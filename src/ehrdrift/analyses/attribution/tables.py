"""Shapley values by group and category, and the tests between categories."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ehrdrift.analyses.attribution.games import subset_worth
from ehrdrift.analyses.attribution.plan import PERIOD_KEY, members
from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.measuring import difference_columns, metric_named
from ehrdrift.analyses.reference import REFERENCE, reference_rows
from ehrdrift.analyses.target import target_period
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.shapley import blamed, scaled, shapley_values

Row = dict[str, Any]
Categories = dict[str, str | None]
"""Each group's category, in the study's order."""

GAME = ("model", "subgroup", "metric", "quantity")
TEST = ("estimate", "lower", "upper", "p_value")
COLUMNS = {
    "subsets": ("model", "groups", "period", "metric", "estimate"),
    "shapley": (
        *(*GAME, "level", "name", *TEST, "scaled", "scaled_lower", "scaled_upper"),
        *("carries", "blamed", "category", "period", "total_lower"),
    ),
    "contrasts": (*GAME, "first", "second", *TEST),
}


def summarise(
    evidence: Evidence,
    groups: dict[str, list[tuple[str, str | None]]],
    metrics: list[str],
    period: str | None,
    empty_value: float | None,
) -> dict[str, pd.DataFrame]:
    cohort = evidence.cohort
    rows = {REFERENCE: reference_rows(cohort, evidence.evaluation.reference)}
    if (
        target := target_period(cohort, evidence.evaluation.reference, period, PERIOD_KEY)
    ) is not None:
        rows[cohort.periods[target].label] = cohort.in_period(target)
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for model, (subgroup, inside) in product(evidence.fits, evidence.subgroups.items()):
        categories = dict(groups[model])
        worth = {
            label: subset_worth(evidence, model, index[inside[index]], metrics)
            for label, index in rows.items()
        }
        for metric in metrics:
            by_period = {label: found[metric] for label, found in worth.items()}
            game = {"model": model, "subgroup": subgroup, "metric": metric}
            if subgroup == EVERYONE:
                tables["subsets"] += (game | row for row in _subset_rows(by_period, categories))
            for table, row in _game_rows(metric, by_period, categories, empty_value):
                tables[table].append(game | row)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _subset_rows(by_period: dict[str, Estimates], categories: Categories) -> Iterator[Row]:
    for label, worth in by_period.items():
        for coalition, estimate in enumerate(worth.estimate[1:], start=1):
            name = "+".join(members(coalition, list(categories)))
            yield {"groups": name, "period": label, "estimate": estimate}


def _game_rows(
    metric: str, by_period: dict[str, Estimates], categories: Categories, empty_value: float | None
) -> Iterator[tuple[str, Row]]:
    def worth(period: str) -> Floats:
        values = by_period[period].values.copy()
        if empty_value is not None:
            values[0] = empty_value
        return values

    reference, kind = by_period[REFERENCE], metric_named(metric)
    # Always against a constant prediction, since any other empty value makes noise look useful.
    usefulness = reference.derive(shapley_values(-kind.loss(reference.values)))
    flags = {"carries": usefulness.simultaneous_interval()[0] > 0}
    initial = reference.derive(shapley_values(worth(REFERENCE)))
    quantity: Row = {"quantity": "initial", "period": REFERENCE}
    yield from _quantity_rows(quantity, initial, categories, flags)
    for label in by_period.keys() - {REFERENCE}:
        decays = kind.decay(worth(REFERENCE), worth(label))
        decay = by_period[label].derive(shapley_values(decays), reference)
        total_lower, _ = decay.derive(decay.values.sum(axis=0)).interval()
        quantity = {"quantity": "decay", "period": label, "total_lower": float(total_lower)}
        flags = {"blamed": blamed(usefulness, decay)}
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
