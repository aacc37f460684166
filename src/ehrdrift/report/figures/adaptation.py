"""The domain adaptation paper's Figures 2 and 3, and those of its supplement."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ehrdrift.report import drawing
from ehrdrift.report.arms import arm_name, is_robust, representative, rows_of
from ehrdrift.report.words import title

BLUE, ORANGE, GREEN = drawing.PALETTE[:3]


def draw(
    comparison: pd.DataFrame,
    metrics: pd.DataFrame,
    shift: pd.DataFrame,
    sweep: pd.DataFrame,
    risks: pd.DataFrame,
    **others: pd.DataFrame,
) -> drawing.Drawn:
    if len(measured := metrics.dropna(subset="estimate")):
        yield "shift", "the oldest model against newer ones", _shift(measured, shift)
    if is_robust(judged := comparison.dropna(subset="estimate")).any():
        period = judged.period.iloc[0]
        yield "comparison", f"gain over pooled ERM in {period}", _comparison(judged)
        yield "sweep", f"each penalty's result in {period}", _sweep(sweep)
    if len(risks):
        yield "risks", "predicted risks by period", _risks(risks, representative(sweep))


def _row_of_panels(count: int, height: float, **sharing: bool) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height))
    return figure, list(figure.subplots(1, count, squeeze=False, **sharing)[0])  # type: ignore[call-overload]


def _shift(metrics: pd.DataFrame, shift: pd.DataFrame) -> Figure:
    names, periods = list(metrics.metric.unique()), list(rows_of(metrics, "erm").period.unique())
    figure, grid = drawing.panels(len(names), height=2.3)
    for axes, name in zip(grid, names, strict=True):
        own = metrics[metrics.metric == name]
        for algorithm, colour in {"oldest": BLUE, "in_period": ORANGE, "erm": GREEN}.items():
            if len(rows := rows_of(own, algorithm)):
                drawing.plot_by_period(axes, rows, periods, colour, arm_name(rows.iloc[0]))
        differing = shift[(shift.metric == name) & (shift.joint_lower * shift.joint_upper > 0)]
        marked = rows_of(own, "oldest").merge(differing.period)
        style = {"markersize": 9, "fillstyle": "none", "label": "differs from in-period"}
        axes.plot(marked.period.map(periods.index), marked.estimate, "ko", **style)  # type: ignore[arg-type]
        axes.set_ylabel(title(name))
        drawing.label_periods(axes, periods, narrow=len(names) > 1)
    drawing.add_legend(figure)
    return figure


def _comparison(comparison: pd.DataFrame) -> Figure:
    robust = comparison[is_robust(comparison)]
    robust = robust.assign(name=[arm_name(row) for row in robust.itertuples()])
    arms, names = list(robust.name.unique()), list(robust.metric.unique())
    figure, grid = _row_of_panels(len(names), 1.5 + 0.2 * len(arms), sharey=True)
    for axes, name in zip(grid, names, strict=True):
        for setting, colour in {"generalisation": BLUE, "adaptation": ORANGE}.items():
            if len(own := robust[(robust.metric == name) & (robust.setting == setting)]):
                places = own.name.map(arms.index)
                axes.hlines(places, own.joint_lower, own.joint_upper, colour, linewidth=0.7)
                axes.hlines(places, own.lower, own.upper, colour, linewidth=2.2)
                axes.plot(
                    own.estimate, places, ls="", ms=4, label=setting, **drawing.marked(colour)
                )
        for algorithm, style in {"oldest": "--", "in_period": "-"}.items():
            for bound in rows_of(comparison[comparison.metric == name], algorithm).itertuples():
                axes.axvline(bound.estimate, color=drawing.GREY, ls=style, label=arm_name(bound))
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(xlabel=f"Gain in {title(name)}", ylim=(len(arms) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=4)
    grid[0].set_yticks(range(len(arms)), arms)
    drawing.add_legend(figure)
    return figure


def _sweep(sweep: pd.DataFrame) -> Figure:
    names, swept = list(sweep.metric.unique()), sweep[is_robust(sweep)]
    algorithms = list(swept.algorithm.unique())
    figure = Figure(figsize=(8, 1 + 1.4 * len(names)))
    grid = figure.subplots(len(names), len(algorithms), sharex="col", sharey="row", squeeze=False)
    palette = drawing.colours(map(str, sorted(swept.unlabelled.unique())))
    for (line, column), axes in np.ndenumerate(grid):
        own = sweep[sweep.metric == names[line]]
        pooled = rows_of(own, "erm").estimate.item()
        axes.axhline(pooled, color=drawing.GREY, linestyle="--", linewidth=0.8, label="pooled ERM")
        tried = own[own.algorithm == algorithms[column]].sort_values("penalty")
        penalties = list(tried.penalty.unique())
        for count, rows in tried.groupby("unlabelled"):
            label = f"{count:,} unlabelled" if count else "generalisation"
            style = drawing.marked(palette[str(count)]) | {"lw": 1, "ms": 4, "label": label}
            chosen = np.flatnonzero(rows.chosen).tolist()
            axes.plot(rows.penalty.map(penalties.index), rows.estimate, markevery=chosen, **style)
        axes.set_xticks(range(len(penalties)), [f"{value:g}" for value in penalties], rotation=45)
        axes.set_title("" if line else arm_name(tried.assign(unlabelled=0).iloc[0]))
        axes.set_ylabel("" if column else title(names[line]))
    drawing.add_legend(figure)
    return figure


def _risks(risks: pd.DataFrame, chosen: list[tuple[str, int]]) -> Figure:
    arms = [rows_of(risks, *arm) for arm in [("oldest", 0), ("erm", 0), *chosen]]
    arms, periods = [rows for rows in arms if len(rows)], list(risks.period.unique())
    figure, grid = _row_of_panels(len(arms), 3, sharex=True, sharey=True)
    named = periods[:: -(-len(periods) // 8)]
    for axes, rows in zip(grid, arms, strict=True):
        for period, own in rows.groupby("period", sort=False):
            colour = colormaps["viridis"](0.9 * periods.index(period) / max(len(periods) - 1, 1))
            label = period if period in (*named, periods[-1]) else ""
            axes.plot(own.risk, own["quantile"], color=colour, linewidth=1.2, label=label)
        axes.set(title=arm_name(rows.iloc[0]), xlabel="Predicted risk")
    grid[0].set_ylabel("Share of samples below")
    drawing.add_legend(figure)
    return figure
