"""Each policy's metrics step by step, and every refit on every later period."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ehrdrift.report import drawing
from ehrdrift.report.words import title

MOST_PRINTED = 12  # periods whose values fit in the heat map's cells


def draw(steps: pd.DataFrame, matrix: pd.DataFrame, **others: pd.DataFrame) -> drawing.Drawn:
    for model, rows in steps.groupby("model", sort=False):
        measured = list(rows.dropna(subset="estimate").metric.unique())
        if shown := [metric for metric in measured if metric in ("auroc", "oe")] or measured[:2]:
            yield f"{model}_policies", f"updating {model}, back-tested", _curves(rows, shown)
    for model, rows in matrix.groupby("model", sort=False):
        if rows.dropna(subset="estimate").trained_through.nunique() > 1:
            yield f"{model}_matrix", f"AUROC of each refit of {model}", _heat_map(rows)


def _curves(rows: pd.DataFrame, metrics: list[str]) -> Figure:
    periods = list(rows.period.unique())
    figure, grid = drawing.panels(len(metrics), height=3)
    for axes, metric in zip(grid, metrics, strict=True):
        # Policies often coincide, so each is drawn thinner than the one beneath it.
        widths = np.linspace(3.2, 1, rows.policy.nunique())
        for (policy, colour), width in zip(
            drawing.colours(rows.policy).items(), widths, strict=True
        ):
            curve = rows[(rows.policy == policy) & (rows.metric == metric)]
            if policy == "never":
                drawing.plot_by_period(axes, curve, periods, colour, policy)
                axes.lines[-1].set_linewidth(width)
            else:
                marked = np.flatnonzero(curve.updated).tolist()
                style = {"color": colour, "linewidth": width, "markersize": 2 * width + 2}
                axes.plot(curve.estimate.to_numpy(), "o-", markevery=marked, label=policy, **style)
        if metric == "oe":
            axes.axhline(1, color=drawing.GREY, linewidth=0.8)
        axes.set_ylabel(title(metric))
        drawing.label_periods(axes, periods, narrow=len(metrics) > 1)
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
    axes.set(xlabel="Tested on", ylabel="Trained through")
    axes.grid(visible=False)
    return figure
