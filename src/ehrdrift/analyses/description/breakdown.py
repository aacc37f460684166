"""The characteristics of Table 1 by period, by outcome and by site: one row a stay."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from ehrdrift.analyses.attributes import MISSING, MOST_LEVELS, attribute_values
from ehrdrift.analyses.description.disclosure import Crossing, Disclosure
from ehrdrift.analyses.description.strata import Row, Strata
from ehrdrift.analyses.description.variables import Variable, count_distinct
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Cohort, Index
from ehrdrift.errors import StudyError
from ehrdrift.sources.records import Records

COLUMNS = (
    *("by", "stratum", "outcome", "characteristic", "level"),
    *("n", "patients", "share", "mean", "sd", "shareable"),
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
    barred = _hidden_elsewhere(cohort, period, outcome) if repeats else []
    rows = breakdown_rows(entries, period, outcome, characteristics, patient, barred)
    return pd.DataFrame(rows, columns=COLUMNS).assign(counted="stays" if repeats else "samples")


def _site(records: Records, name: str, first: Index) -> Variable:
    """Any column or static code that divides the cohort, as the site does."""
    site = Variable.of_levels(name, attribute_values(records, name, "describe_by").iloc[first])
    if (values := len(set(site.levels) - {MISSING})) > MOST_LEVELS:
        raise StudyError(
            f"describe_by: '{name}' has {values:,} values; the most is {MOST_LEVELS}. "
            "Name a column or code with fewer, or list a number under `describe`."
        )
    order = np.argsort(pd.to_numeric(site.levels, errors="coerce"), kind="stable")  # 2 before 10
    return Variable(name, [site.levels[place] for place in order], np.argsort(order)[site.codes])


def _hidden_elsewhere(cohort: Cohort, period: Variable, outcome: Variable) -> list[Crossing]:
    """Stays with the outcome may equal positive samples, which other tables may have to hide."""
    label = Variable.of_labels(cohort.label)
    patient = pd.factorize(cohort.patient)[0]
    cells = {
        frozenset({outcome}): label.codes,
        frozenset({period, outcome}): cohort.period * len(label.levels) + label.codes,
    }
    counts = {crossing: count_distinct(cell, patient) for crossing, cell in cells.items()}
    return [crossing for crossing, n in counts.items() if ((n > 0) & (n < FEWEST_PATIENTS)).any()]


def breakdown_rows(
    entries: dict[str, Variable],
    period: Variable,
    outcome: Variable,
    characteristics: Sequence[Variable],
    patient: Index,
    barred: Sequence[Crossing] = (),
) -> list[Row]:
    splits = [Strata(name, [variable], patient) for name, variable in entries.items()]
    if {"period", "outcome"} <= entries.keys():
        # The finest table goes first, since its totals are then safe too.
        splits.insert(0, Strata("period+outcome", [period, outcome], patient))
    sites = {name.casefold(): own for name, own in entries.items() if own not in (period, outcome)}
    described = {variable.name.casefold() for variable in characteristics}
    dividers = [period, outcome, *sites.values()]
    everyone = np.arange(len(patient))
    # The table of periods is in every report.
    common = Disclosure(dividers, patient, everyone, [frozenset({period, outcome})], barred)

    of_sites: list[Row] = []
    for (name, site), split in product(sites.items(), splits):
        if split.by == [period] or name in described:
            of_sites += split.levels(site, common)
    rates = [row for split in splits for row in split.levels(outcome, common, among_known=True)]
    rows = [row for split in splits for row in split.sizes(common)] + rates + of_sites
    for variable in characteristics:
        if variable.name.casefold() in sites:
            continue
        if variable.numbers is not None:
            measured = np.flatnonzero(~np.isnan(variable.numbers))
            sums = Disclosure(dividers, patient, measured, barred=barred)
            rows += (row for split in splits for row in split.means(variable, sums))
        if 0 < len(variable.levels) <= MOST_LEVELS:
            counts = Disclosure([*dividers, variable], patient, everyone, common.shown, barred)
            rows += (row for split in splits for row in split.levels(variable, counts))
    order = [*entries, "period+outcome"]
    return sorted(rows, key=lambda row: order.index(row["by"]))
