"""Table 1 by period, by outcome and by site."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report.parts import Table
from ehrdrift.report.small_cells import FEW, NOTE, count

OF_STAYS = (
    "This counts stays, not samples: each is described at its first sample, and has the outcome "
    "if any of its samples has."
)


def breakdown_tables(task: str, breakdown: pd.DataFrame) -> Iterator[Table]:
    sites = set(breakdown.by) - {"period", "outcome", "period+outcome"}
    for by, rows in breakdown.groupby("by", sort=False):
        is_size = (rows.characteristic == "Size") & rows.level.isna() & rows["mean"].isna()
        sizes, rest = rows[is_size], rows[~is_size]
        of_site = rest.characteristic.isin(sites) & rest.level.notna() & (by == "period")
        yield _table(f"{task}, by {_in_words(by)}", by, sizes, rest[~of_site])
        for site, counts in rest[of_site].groupby("characteristic", sort=False):
            yield _table(f"{task}, by period and {site}", by, sizes, counts)


def _in_words(by: str) -> str:
    return "period and outcome" if by == "period+outcome" else by


def _table(subject: str, by: str, sizes: pd.DataFrame, rows: pd.DataFrame) -> Table:
    counted, sizes = sizes.counted.iloc[0], sizes[sizes.shareable]
    strata = _strata(sizes)
    columns = {
        counted.capitalize(): dict(zip(strata, map(count, sizes.n, sizes.patients), strict=True))
    }
    # A level is named only if enough patients of some stratum hold it.
    named = rows.groupby(["characteristic", "level"], dropna=False).shareable.transform("any")
    for stratum, (_, row) in zip(_strata(rows[named]), rows[named].iterrows(), strict=True):
        if pd.isna(row.level):
            name, cell = f"{row.characteristic}, mean (SD)", f"{row['mean']:z.1f} ({row.sd:.1f})"
        else:
            name = f"{row.characteristic}: {row.level}"
            cell = f"{count(row.n, row.patients)} ({row.share:.1%})"
        if name != "Outcome: no":
            columns.setdefault(name, {})[stratum] = cell if row.shareable else FEW
    notes = [OF_STAYS] if counted == "stays" else []
    if "Outcome: yes" in columns:
        notes.append("The share with the outcome is of those whose outcome is known.")
    notes.append(f"{NOTE} Rows and columns that small are left out.")
    corner = {"period": "Period", "outcome": "Outcome", "period+outcome": "Period, outcome"}
    return Table(
        f"Who is in {subject}",
        [corner.get(by, by), *columns],
        [[name, *(column.get(name, FEW) for column in columns.values())] for name in strata],
        " ".join(notes),
        folded=True,
    )


def _strata(rows: pd.DataFrame) -> list[str]:
    return [
        stratum if pd.isna(outcome) else f"{stratum}, {outcome}"
        for stratum, outcome in zip(rows.stratum, rows.outcome, strict=True)
    ]
