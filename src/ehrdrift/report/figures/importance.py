"""The SHAP summary, pooled so that it shows no single patient, and the same features over time."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report import drawing
from ehrdrift.report.small_cells import is_small

LOW_TO_HIGH = colormaps["coolwarm"]
LONGEST_NAME = 44


def draw(features: pd.DataFrame, bands: pd.DataFrame, distributions: pd.DataFrame) -> drawing.Drawn:
    for model, own in features.groupby("model", sort=False):
        shown = bands[(bands.model == model) & (bands.patients >= FEWEST_PATIENTS)]
        yield f"{model}_summary", f"what {model} leans on", _summary(own, shown)
        by_period = _over_time(own, distributions[distributions.model == model])
        yield f"{model}_features", f"the top features of {model} over time", by_period


def _names(features: pd.DataFrame) -> list[str]:
    names = features.feature + (", " + features.detail).fillna("")
    return [name if len(name) <= LONGEST_NAME else f"…{name[-LONGEST_NAME:]}" for name in names]


def _summary(features: pd.DataFrame, bands: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(8, 1.4 + 0.36 * len(features)))
    sizes, effects = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2.4))
    sizes.barh(features["rank"], features.mean_size, color=drawing.GREY, height=0.6)
    sizes.set_yticks(features["rank"], _names(features))
    sizes.set(xlabel="Mean |SHAP|", ylim=(len(features) + 0.6, 0.4))
    height = bands["rank"] + 0.6 * bands.position.fillna(1.2) - 0.34
    inks = [(0, 0, 0, 1) if np.isnan(place) else LOW_TO_HIGH(place) for place in bands.position]
    effects.hlines(height, bands.lower_quartile, bands.upper_quartile, colors=inks)
    effects.scatter(bands["median"], height, c=inks, s=18, edgecolors="black", lw=0.3, zorder=3)
    effects.axvline(0, color=drawing.GREY, linewidth=0.8)
    effects.hlines(features["rank"][1:] - 0.5, *effects.get_xlim(), color="#E5E7EB", lw=0.6)
    effects.set_xlabel("SHAP value (log odds)")
    key = {"lowest values": LOW_TO_HIGH(0.0), "highest values": LOW_TO_HIGH(1.0), "missing": "k"}
    for label, ink in key.items():
        effects.plot([], [], "o", color=ink, label=label)
    drawing.add_legend(figure)
    return figure


def _over_time(features: pd.DataFrame, distributions: pd.DataFrame) -> Figure:
    figure, grid = drawing.panels(len(features), height=1.35)
    for axes, name, feature in zip(grid, _names(features), features.itertuples(), strict=True):
        rows = distributions[distributions["rank"] == feature.rank]
        _panel(axes, rows, is_value=feature.kind == "value")
        axes.set_title(name, fontsize=9)
        drawing.label_periods(axes, list(rows.period), narrow=len(grid) > 1)
        axes.tick_params(labelbottom=axes in grid[-2:])
    drawing.add_legend(figure)
    return figure


def _panel(axes: Axes, rows: pd.DataFrame, is_value: bool) -> None:
    periods, blue, orange = list(rows.period), *drawing.PALETTE[:2]
    axes.axvspan(-0.5, rows.training.sum() - 0.5, color="#F3F4F6", label="training window")
    if is_value:
        enough = rows[rows.patients >= FEWEST_PATIENTS]
        spread = {"median": "estimate", "lower_quartile": "lower", "upper_quartile": "upper"}
        drawing.plot_by_period(
            axes, enough.rename(columns=spread), periods, blue, "median and quartiles"
        )
        axes = axes.twinx()
        axes.spines.right.set_visible(True)
    safe = ~(is_small(rows.patients) | is_small(rows.patients_without))
    axes.plot(100 * rows.recorded.where(safe).to_numpy(), ".--", color=orange, label="% recorded")
    axes.set_ylim(0, 105 if is_value else None)
    axes.tick_params(axis="y", labelcolor="#9A6700")
