"""Shapley values by group and by category: the paper's Figures 3 and 4."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ehrdrift.report.drawing import (
    ALARM,
    GREY,
    HATCHES,
    Drawn,
    add_legend,
    colours,
    in_legend,
    panels,
)
from ehrdrift.report.words import HIGHER_IS_BETTER, title


def draw(shapley: pd.DataFrame, **_others: pd.DataFrame) -> Drawn:
    everyone = shapley[shapley.subgroup == "all"].dropna(subset="estimate")
    palette = colours(everyone.category.dropna())
    for (model, metric, level), rows in everyone.groupby(["model", "metric", "level"], sort=False):
        names = list(rows.name.unique())
        figure, grid = panels(rows.quantity.nunique(), height=1.15 + 0.27 * len(names))
        for axes, (_, values) in zip(grid, rows.groupby("quantity", sort=False), strict=True):
            _bars(axes, values, palette, str(metric), with_shares=level == "group")
        grid[0].set_yticks(range(len(names)), names)
        if level == "group":
            add_legend(figure)
        yield f"{model}_{metric}_by_{level}", f"Shapley values of {model} by {level}", figure


def _bars(
    axes: Axes, rows: pd.DataFrame, palette: dict[str, str], metric: str, with_shares: bool
) -> None:
    places = np.arange(len(rows))
    for category, inside in rows.groupby(rows.category.fillna("")).indices.items():
        colour = palette.get(str(category), GREY)
        label = in_legend(str(category)) or ("no category" if palette else None)
        axes.barh(
            inside,
            rows.estimate.iloc[inside],
            0.62,
            color=colour,
            hatch=HATCHES.get(colour),
            label=label,
        )
    axes.hlines(places, rows.lower, rows.upper, color="black", linewidth=1)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=6)
    axes.grid(axis="x")
    # Shares of a sum that is all noise would look like findings.
    with_shares &= bool(((rows.lower > 0) | (rows.upper < 0)).any())
    for place, share, blamed in zip(places, rows.scaled, rows.blamed, strict=True):
        if with_shares and np.isfinite(share):
            axes.annotate(
                f"{share:z.0%}{' blamed' if blamed else ''}".replace("-", "\N{MINUS SIGN}"),
                (1.02, place),
                xycoords=("axes fraction", "data"),
                va="center",
                color=ALARM if blamed else GREY,
                weight="bold" if blamed else "normal",
            )
    if rows.quantity.iloc[0] == "initial":
        axes.set(
            title="What carries the model" if metric in HIGHER_IS_BETTER else "What sets its level",
            xlabel=f"Change in the reference {title(metric)}",
        )
    else:
        axes.set(
            title=f"What erodes it by {rows.period.iloc[0]}",
            xlabel=f"Part of the decay in {title(metric)} (positive is worse)",
        )
