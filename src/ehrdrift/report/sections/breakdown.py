"""Table 1 by period, by outcome and by site. The analysis has decided what may be shown."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.parts import Table
from ehrdrift.report.words import joined

WHY = f"a number would rest on fewer than {FEWEST_PATIENTS} patients, or could give one away"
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
            yield _table(f"{task}, by period and {site}", by, sizes, counts, only=True)


def _in_words(by: str) -> str:
    return "period and outcome" if by == "period+outcome" else by


def _table(
    subject: str, by: str, sizes: pd.DataFrame, rows: pd.DataFrame, only: bool = False
) -> Table:
    """With `only`, the table is of no use without its `rows`."""
    caption = f"Who is in {subject}"
    if not sizes.shareable.all() or (only and not rows.shareable.all()):
        note = f"Hidden, because {WHY}. It is in description/breakdown.csv."
        return Table(caption, [], [], note, folded=True)
    counted, strata = sizes.counted.iloc[0], _strata(sizes)
    columns = {counted.capitalize(): {s: f"{n:,}" for s, n in zip(strata, sizes.n, strict=True)}}
    hidden = []
    for stratum, row in zip(_strata(rows), rows.itertuples(), strict=True):
        if not row.shareable:
            hidden.append(row.characteristic)
        elif pd.isna(row.level):
            column = columns.setdefault(f"{row.characteristic}, mean (SD)", {})
            column[stratum] = f"{row.mean:z.1f} ({row.sd:.1f})"
        elif (row.characteristic, row.level) != ("Outcome", "no"):
            share = f" ({row.share:.1%})" if row.n else ""
            column = columns.setdefault(f"{row.characteristic}: {row.level}", {})
            column[stratum] = f"{row.n:,}{share}"
    notes = [OF_STAYS] if counted == "stays" else []
    if {"Outcome: yes", "Outcome: unknown"} <= columns.keys():
        notes.append("The share with the outcome is of those whose outcome is known.")
    names = [
        f"{name} (other than numbers)" if f"{name}, mean (SD)" in columns else name
        for name in dict.fromkeys(hidden)
    ]
    if names:
        notes.append(f"Hidden, because {WHY}: {joined(names)}.")
    corner = {"period": "Period", "outcome": "Outcome", "period+outcome": "Period, outcome"}
    return Table(
        caption,
        [corner.get(by, by), *columns],
        [[name, *(column.get(name, "") for column in columns.values())] for name in strata],
        " ".join(notes),
        folded=True,
    )


def _strata(rows: pd.DataFrame) -> list[str]:
    return [
        stratum if pd.isna(outcome) else f"{stratum}, {outcome}"
        for stratum, outcome in zip(rows.stratum, rows.outcome, strict=True)
    ]
