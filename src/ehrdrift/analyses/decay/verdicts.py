"""The verdicts on the judged metrics, for everyone and for each subgroup."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ehrdrift.analyses.decay.periods import ByPeriod
from ehrdrift.analyses.evidence import EVERYONE
from ehrdrift.analyses.measuring import metric_named
from ehrdrift.analyses.reference import REFERENCE, live_periods
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.verdicts import decay_interval, judge

Look = tuple[str, str]
"""A period and a subgroup."""


def verdict_rows(model: ByPeriod) -> Iterator[dict[str, Any]]:
    """Everyone's periods are one family of looks, and all the subgroups' periods another."""
    subgroups = [name for name in model.evidence.subgroups if name != EVERYONE]
    live = [model.cohort.periods[p].label for p in live_periods(model.cohort, model.evaluation)]
    full = {each.label: model.cohort.is_full(p) for p, each in enumerate(model.cohort.periods)}
    for family in ([EVERYONE], subgroups):
        looks = [(period, subgroup) for subgroup in family for period in model.compared]
        for name, margin in model.evaluation.judged(model.cohort.repeats).items() if looks else ():
            metric, (reference, later) = metric_named(name), _levels(model, name, looks)
            columns = judge(metric, reference, later, margin)._asdict()
            columns |= {"value": later.estimate, "reference_value": reference.estimate}
            # The variance is that of the two sides, and each falls with its outcomes.
            outcomes = [
                2 / sum(1 / _cases(model, p, who) for p in (REFERENCE, period))
                for period, who in looks
            ]
            columns["outcomes_needed"] = np.ceil(columns.pop("shortfall") * outcomes)
            if family is subgroups:
                columns |= _excess(model, name, looks)
            for index, (period, subgroup) in enumerate(looks):
                row = {
                    "period": period,
                    "subgroup": subgroup,
                    "metric": name,
                    "live": period in live,
                }
                row["full"] = full[period]
                yield row | {column: values[index] for column, values in columns.items()}


def _cases(model: ByPeriod, period: str, subgroup: str) -> int:
    rows = model.labelled[period]
    rows = rows[model.evidence.subgroups[subgroup][rows] & (model.cohort.label[rows] == 1)]
    return max(model.cohort.count(rows[np.isin(rows, model.predictions.scored)]).positive, 1)


def _levels(model: ByPeriod, name: str, looks: list[Look]) -> tuple[Estimates, Estimates]:
    before = [model.levels(name, [REFERENCE], subgroup)[0] for _, subgroup in looks]
    after = [model.levels(name, [period], subgroup)[0] for period, subgroup in looks]
    return Estimates.stack(before), Estimates.stack(after)


def _excess(model: ByPeriod, name: str, looks: list[Look]) -> dict[str, Floats]:
    """A subgroup that is decayed beside one that is unclear need not be the worse off."""
    own = _levels(model, name, looks)
    everyone = _levels(model, name, [(period, EVERYONE) for period, _ in looks])
    decays = [metric_named(name).decay(*(side.values for side in pair)) for pair in (own, everyone)]
    excess = own[1].derive(decays[0] - decays[1], own[0])
    lower, upper = decay_interval(metric_named(name), excess, *own, excess.simultaneous_quantile())
    return {"excess": excess.estimate, "excess_lower": lower, "excess_upper": upper}
