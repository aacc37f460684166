"""Each policy's metrics step by step, and every refit on every later period."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ehrdrift.report import drawing
from ehrdrift.report.words import title

MOST_PRINTED = 12  # periods whose values fit in the heat map's cells
MOST_WITH_BARS = 3
LEFT_OUT = ("auprc", "brier", "ace")


def draw(
    steps: pd.DataFrame,
    matrix: pd.DataFrame,
    windows: pd.DataFrame,
    roc: pd.DataFrame,
    **others: pd.DataFrame,
) -> drawing.Drawn:
    for model, rows in steps.groupby("model", sort=False):
        measured = list(rows.dropna(subset="estimate").metric.unique())
        if shown := [metric for metric in measured if metric not in LEFT_OUT] or measured[:2]:
            first = windows[(windows.model == model) & (windows.period == "reference")]
            before = first.drop_duplicates("metric").set_index("metric").estimate
            figure = _curves(rows, shown, before)
            yield f"{model}_policies", f"updating {model}, back-tested", figure
    for model, rows in matrix.groupby("model", sort=False):
        if rows.dropna(subset="estimate").trained_through.nunique() > 1:
            yield f"{model}_matrix", f"AUROC of each refit of {model}", _heat_map(rows)
    refitted = roc[roc.groupby("model").trained_through.transform("nunique") > 1]
    if len(refitted):
        yield "roc", f"ROC curves in {roc.period.iloc[-1]}, by training window", _roc(refitted)


def _curves(rows: pd.DataFrame, metrics: list[str], before: pd.Series) -> Figure:
    periods = list(rows.period.unique())
    figure, grid = drawing.panels(len(metrics), height=3 if len(metrics) < 3 else 2.4)
    for axes, metric in zip(grid, metrics, strict=True):
        own = rows[rows.metric == metric]
        if "prevalence" in metric:
            drawing.plot_by_period(axes, own[own.policy == "never"], periods, drawing.GREY, "")
            axes.axhline(before[metric], color=drawing.GREY, ls="--", label="training window")
        else:
            _policy_lines(axes, own, periods)
        if metric in ("oe", "calibration_slope"):
            axes.axhline(1, color=drawing.GREY, linewidth=0.8)
        axes.set_ylabel(title(metric))
        drawing.label_periods(axes, periods, narrow=len(metrics) > 1)
    drawing.add_legend(figure)
    return figure


def _policy_lines(axes: Axes, rows: pd.DataFrame, periods: list[str]) -> None:
    # Policies often coincide, so each is drawn thinner than the one beneath it.
    count = rows.policy.nunique()
    widths = np.linspace(min(1 + 0.55 * count, 3.2), 1, count)
    for index, (policy, colour) in enumerate(drawing.colours(rows.policy).items()):
        curve, width = rows[rows.policy == policy], widths[index]
        if policy == "never":
            drawing.plot_by_period(axes, curve, periods, colour, policy)
            axes.lines[-1].set_linewidth(width)
            continue
        marked = np.flatnonzero(curve.updated).tolist()
        style = drawing.marked(colour) | {"linewidth": width, "markersize": 2 * width + 2.5}
        axes.plot(curve.estimate.to_numpy(), markevery=marked, label=policy, **style)
        if count <= MOST_WITH_BARS:
            places = np.arange(len(periods)) + 0.06 * (index - 1)
            axes.vlines(places, curve.lower, curve.upper, color=colour, linewidth=0.7)


def _roc(curves: pd.DataFrame) -> Figure:
    shown = drawing.spaced_out(curves.trained_through)
    models = curves.groupby("model", sort=False)
    columns = min(len(models), 3)
    lines = -(-len(models) // columns)
    figure = Figure(figsize=(8, 0.8 + min(3.2, 8 / columns) * lines))
    for index, (model, rows) in enumerate(models, start=1):
        axes = figure.add_subplot(lines, columns, index)
        for window, colour in drawing.colours(shown).items():
            drawing.plot_roc(axes, rows[rows.trained_through == window], f"after {window}", colour)
        axes.set_title(str(model))
    drawing.add_legend(figure)
    return figure


def _heat_map(rows: pd.DataFrame) -> Figure:
    trained, tested = list(rows.trained_through.unique()), list(rows.period.unique())
    cells = rows.pivot(index="trained_through", columns="period", values="estimate")
    values = cells.loc[trained, tested].to_numpy()
    figure, [axes] = drawing.panels(1, height=min(1 + 0.3 * len(trained), 5))
    mesh = axes.imshow(values, cmap="cividis", aspect="auto")
    figure.colorbar(mesh, label="AUROC")
    for (row, column), value in np.ndenumerate(values):
        if len(tested) <= MOST_PRINTED and np.isfinite(value):
            ink = "black" if value > (np.nanmin(values) + np.nanmax(values)) / 2 else "white"
            axes.text(column, row, f"{value:.3f}", color=ink, ha="center", va="center")
    drawing.label_periods(axes, tested, narrow=False)
    step = -(-len(trained) // drawing.MOST_TICKS)
    axes.set_yticks(range(0, len(trained), step), trained[::step])
    axes.set(xlabel="Tested on", ylabel="Fitted after")
    axes.grid(visible=False)
    return figure
