"""Tables of metrics with their intervals, for one model or for several."""

from collections.abc import Iterator

import pandas as pd

from ehrdrift.report.parts import Table
from ehrdrift.report.words import title, with_interval
from ehrdrift.stats.rounding import BASE, FEWEST_FOR_A_RATE

NOTE = (
    f"Rates such as sensitivity come from counts rounded to the nearest {BASE}. One that rests "
    f"on fewer than {FEWEST_FOR_A_RATE} is given as its interval alone. The CSV tables are exact."
)


def side_by_side(caption: str, rows: pd.DataFrame, by: str, heading: str) -> Iterator[Table]:
    """A line for each value of `by`. With several models, they are the columns of each metric."""
    rows = rows.dropna(subset=["estimate", "lower"], how="all")
    rows = rows.assign(
        cell=list(map(with_interval, rows.itertuples())), metric=rows.metric.map(title)
    )
    table_by, column_by = ("metric", "model") if rows.model.nunique() > 1 else ("model", "metric")
    for name, own in rows.groupby(table_by, sort=False):
        lines, columns = own[by].unique(), own[column_by].unique()
        cells = own.pivot(index=by, columns=column_by, values="cell").loc[lines, columns]
        body = cells.fillna("\N{EN DASH}").reset_index().to_numpy().tolist()
        yield Table(f"{caption}: {name}", [heading, *columns], body, NOTE, folded=True)
