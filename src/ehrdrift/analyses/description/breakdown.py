"""The characteristics of Table 1 by period, by outcome and by site: one row a stay."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from ehrdrift.analyses.attributes import MISSING, MOST_LEVELS, attribute_values
from ehrdrift.analyses.description.strata import Row, Strata
from ehrdrift.analyses.description.variables import Variable
from ehrdrift.analyses.withholding import withheld_levels
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Index
from ehrdrift.errors import StudyError
from ehrdrift.sources.records import Records

COLUMNS = (
    *("by", "stratum", "outcome", "characteristic", "level"),
    *("n", "patients", "share", "shown_share", "mean", "sd"),
)


def breakdown(
    records: Records, cohort: Cohort, described: Sequence[Variable], describe_by: Sequence[str]
) -> pd.DataFrame:
    first = np.flatnonzero(cohort.stay == np.arange(len(cohort.stay)))
    label = cohort.label.copy()
    np.fmax.at(label, cohort.stay, cohort.label)
    labels = [period.label for period in cohort.periods]
    period = Variable("period", labels, cohort.period[first].astype(np.intp))
    outcome = Variable.of_labels(label[first])
    built_in = {"period": period, "outcome": outcome}
    entries = {
        name: built_in.get(name) or _site(records, name, first)
        for name in dict.fromkeys(describe_by)
    }
    patient = pd.factorize(cohort.patient[first])[0]
    characteristics = [variable.take(first) for variable in described]
    repeats = len(first) < len(cohort.stay)
    rows = _rows(entries, period, outcome, characteristics, patient)
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(
        shareable=table.patients >= FEWEST_PATIENTS, counted="stays" if repeats else "samples"
    )


def _site(records: Records, name: str, first: Index) -> Variable:
    """Any column or static code that divides the cohort, as the site does."""
    site = Variable.of_levels(name, attribute_values(records, name, "describe_by").iloc[first])
    if (values := len(set(site.levels) - {MISSING})) > MOST_LEVELS:
        raise StudyError(
            f"describe_by: '{name}' has {values:,} values; the most is {MOST_LEVELS}. "
            "Name a column or code with fewer, or list a number under `describe`."
        )
    order = np.argsort(pd.to_numeric(site.levels, errors="coerce"), kind="stable")  # 2 before 10
    site = Variable(name, [site.levels[place] for place in order], np.argsort(order)[site.codes])
    return site.renamed(withheld_levels(records, name, site.levels))


def _rows(
    entries: dict[str, Variable],
    period: Variable,
    outcome: Variable,
    characteristics: Sequence[Variable],
    patient: Index,
) -> list[Row]:
    splits = [Strata(name, [variable], patient) for name, variable in entries.items()]
    if {"period", "outcome"} <= entries.keys():
        splits.append(Strata("period+outcome", [period, outcome], patient))
    sites = {name.casefold(): own for name, own in entries.items() if own not in (period, outcome)}
    described = {variable.name.casefold() for variable in characteristics}
    rows = [row for split in splits for row in split.sizes()]
    rows += (row for split in splits for row in split.levels(outcome, among_known=True))
    for (name, site), split in product(sites.items(), splits):
        if split.by == [period] or name in described:
            rows += split.levels(site)
    for variable in characteristics:
        if variable.name.casefold() in sites:
            continue
        if variable.numbers is not None:
            rows += (row for split in splits for row in split.means(variable))
        if 0 < len(variable.levels) <= MOST_LEVELS:
            rows += (row for split in splits for row in split.levels(variable))
    order = [*entries, "period+outcome"]
    return sorted(rows, key=lambda row: order.index(row["by"]))
