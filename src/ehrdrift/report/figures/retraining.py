"""Each policy's metrics, step by step."""

import pandas as pd

from ehrdrift.report.drawing import (
    GREY,
    Drawn,
    add_legend,
    colours,
    label_periods,
    panels,
    plot_by_period,
)
from ehrdrift.report.words import title


def draw(steps: pd.DataFrame, policies: pd.DataFrame) -> Drawn:
    for model, rows in steps.groupby("model", sort=False):
        measured = list(rows.dropna(subset="estimate").metric.unique())
        shown = [metric for metric in measured if metric in ("auroc", "oe")] or measured[:2]
        if not shown:
            continue
        periods = list(rows.period.unique())
        figure, grid = panels(len(shown))
        for axes, metric in zip(grid, shown, strict=True):
            for policy, colour in colours(rows.policy).items():
                curve = rows[(rows.policy == policy) & (rows.metric == metric)]
                plot_by_period(axes, curve, periods, colour, policy)
            if metric == "oe":
                axes.axhline(1, color=GREY, linewidth=0.8)
            axes.set_ylabel(title(metric))
            label_periods(axes, periods, narrow=len(shown) > 1)
        add_legend(figure)
        yield f"{model}_policies", f"retraining {model}, back-tested", figure
