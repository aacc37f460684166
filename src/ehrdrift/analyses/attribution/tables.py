"""The attribution's tables, model by model."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.analyses.attribution.durable import durable_rows
from ehrdrift.analyses.attribution.games import subset_worth
from ehrdrift.analyses.attribution.interactions import interaction_rows
from ehrdrift.analyses.attribution.outages import outage_rows
from ehrdrift.analyses.attribution.plan import members
from ehrdrift.analyses.attribution.scores import PERIOD_KEY
from ehrdrift.analyses.attribution.values import Categories, Game, Row, family_rows
from ehrdrift.analyses.evidence import EVERYONE, Evidence
from ehrdrift.analyses.reference import REFERENCE, reference_rows
from ehrdrift.analyses.target import period_before, target_period
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.estimates import Estimates

GAME = ("model", "subgroup", "metric", "quantity")
INTERVAL, LEVELS = ("estimate", "lower", "upper"), ("value", "full_value")
TEST = (*INTERVAL, "p_value")
COLUMNS = {
    "subsets": ("model", "groups", "period", "metric", "estimate"),
    "shapley": (
        *(*GAME, "level", "name", *TEST, "scaled", "scaled_lower", "scaled_upper"),
        *("carries", "blamed", "category", "period", "total_lower"),
    ),
    "contrasts": (*GAME, "first", "second", *TEST),
    "durable": ("model", "groups", "stage", "period", "metric", *INTERVAL, "verdict", *LEVELS),
    "interactions": ("model", "metric", "first", "second", *INTERVAL, "overlap", "stand_in"),
    "outages": ("model", "group", "metric", *INTERVAL, "verdict", *LEVELS),
}


def summarise(
    evidence: Evidence,
    groups: dict[str, list[tuple[str, str | None]]],
    metrics: list[str],
    period: str | None,
    empty_value: float | None,
) -> dict[str, pd.DataFrame]:
    cohort, reference = evidence.cohort, evidence.evaluation.reference
    target = target_period(cohort, reference, period, PERIOD_KEY)
    trial = period_before(cohort, reference, target)
    rows = {REFERENCE: reference_rows(cohort, reference)}
    if target is not None:
        rows[cohort.periods[target].label] = cohort.in_period(target)
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for model in evidence.fits:
        categories, own = dict(groups[model]), {"model": model}
        names = list(categories)
        for table, row in _game_rows(evidence, model, rows, metrics, categories, empty_value):
            tables[table].append(own | row)
        tables["outages"] += (own | row for row in outage_rows(evidence, model, names))
        if len(names) > 1 and trial is not None and target is not None:
            found = durable_rows(evidence, model, names, trial, target)
            tables["durable"] += (own | row for row in found)
    return {name: pd.DataFrame(tables[name], columns=COLUMNS[name]) for name in COLUMNS}


def _game_rows(
    evidence: Evidence,
    model: str,
    rows: dict[str, Index],
    metrics: list[str],
    categories: Categories,
    empty_value: float | None,
) -> Iterator[tuple[str, Row]]:
    """Everyone's groups are one family of looks, and all the subgroups' groups another."""
    for family in ([EVERYONE], [name for name in evidence.subgroups if name != EVERYONE]):
        games: dict[str, dict[str, Game]] = {metric: {} for metric in metrics}
        for subgroup in family:
            inside = evidence.subgroups[subgroup]
            worth = {
                label: subset_worth(evidence, model, index[inside[index]], metrics)
                for label, index in rows.items()
            }
            for metric in metrics:
                by_period = {label: found[metric] for label, found in worth.items()}
                games[metric][subgroup] = Game(metric, by_period, empty_value)
                if subgroup == EVERYONE:
                    yield from _subset_rows(metric, by_period, list(categories))
        for metric in metrics if family else ():
            for table, row in family_rows(games[metric], categories):
                yield table, {"metric": metric} | row


def _subset_rows(
    metric: str, by_period: dict[str, Estimates], groups: list[str]
) -> Iterator[tuple[str, Row]]:
    own: Row = {"metric": metric}
    for label, worth in by_period.items():
        for coalition, estimate in enumerate(worth.estimate[1:], start=1):
            name = "+".join(members(coalition, groups))
            yield "subsets", own | {"groups": name, "period": label, "estimate": estimate}
    for row in interaction_rows(metric, by_period[REFERENCE], groups):
        yield "interactions", own | row
