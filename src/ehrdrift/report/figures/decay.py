"""Each metric over time: the paper's Figure 2, with intervals and verdicts."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report.drawing import (
    ALARM,
    GREY,
    Drawn,
    add_legend,
    colours,
    label_periods,
    marked,
    panels,
    plot_by_period,
    plot_roc,
    spaced_out,
)
from ehrdrift.report.words import title


def draw(
    metrics: pd.DataFrame,
    verdicts: pd.DataFrame,
    timely_roc: pd.DataFrame,
    calibration: pd.DataFrame,
    net_benefit: pd.DataFrame,
    **others: pd.DataFrame,
) -> Drawn:
    everyone = metrics[metrics.subgroup == "all"]
    decayed = verdicts[(verdicts.subgroup == "all") & (verdicts.verdict == "decayed")]
    names = list(everyone.dropna(subset="estimate").metric.unique())
    expected = everyone[everyone.metric == "expected_auroc"].dropna(subset="estimate")
    if len(names) > 1:
        names = [name for name in names if name != "expected_auroc"]
    for file, heading, shown in (
        ("over_time", f"{title(''.join(names[:1]))} over time", names[:1]),
        ("other_metrics", "the other metrics over time", names[1:]),
    ):
        if shown:
            figure, grid = panels(len(shown), height=2.9 if len(shown) == 1 else 2.3)
            for axes, metric in zip(grid, shown, strict=True):
                rows, worse = (table[table.metric == metric] for table in (everyone, decayed))
                _panel(axes, metric, rows, worse, narrow=len(shown) > 1)
                if metric == "auroc" and len(expected):
                    _expected(axes, rows, expected)
            add_legend(figure)
            yield file, heading, figure
    if len(timely_roc):
        yield "timely_roc", "timely ROC curves, by stay", _timely_roc(timely_roc)
    for model, curves in net_benefit.groupby("model", sort=False):
        figure = _bedside(calibration[calibration.model == model], curves)
        yield f"{model}_bedside", f"calibration and net benefit of {model}", figure


def _expected(axes: Axes, observed: pd.DataFrame, expected: pd.DataFrame) -> None:
    periods = list(observed.period.unique())
    for model, colour in colours(observed.model).items():
        own = expected[expected.model == model].set_index("period").estimate.reindex(periods)
        axes.plot(own.to_numpy(), ".:", color=colour, linewidth=1.1)
    axes.plot([], [], ".:", color=GREY, label="expected from the risks")


def _bedside(calibration: pd.DataFrame, net_benefit: pd.DataFrame) -> Figure:
    shown = spaced_out(net_benefit.period)
    figure, (left, right) = panels(2, height=3)
    bins = calibration[calibration.patients >= FEWEST_PATIENTS]
    for period, colour in colours(shown).items():
        own, curve = bins[bins.period == period], net_benefit[net_benefit.period == period]
        left.plot(own.predicted, own.observed, markersize=4, label=period, **marked(colour))
        sparse: dict[str, Any] = {"markevery": 0.15, "markersize": 4}
        right.plot(curve.threshold, 1000 * curve.net_benefit, **sparse, **marked(colour))
        right.plot(curve.threshold, 1000 * curve.treat_all, ":", color=colour, linewidth=0.9)
    right.plot([], [], ":", color=GREY, label="acting on everyone")
    left.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    left.set(xlabel="Predicted risk", ylabel="Observed share", xlim=0, ylim=0)
    highest = 1000 * max(net_benefit.net_benefit.max(), net_benefit.treat_all.max(), 1e-6)
    for axes in (left, right):
        axes.locator_params(axis="x", nbins=5)  # a rare outcome's risks have long labels
    right.axhline(0, color=GREY, linewidth=0.8)
    right.set(
        xlabel="Threshold", ylabel="Net benefit per 1,000", ylim=(-highest / 4, 1.05 * highest)
    )
    add_legend(figure)
    return figure


def _timely_roc(curves: pd.DataFrame) -> Figure:
    periods = list(dict.fromkeys(curves.period.iloc[[0, -1]]))
    figure, grid = panels(len(periods), height=3.4)
    for axes, period in zip(grid, periods, strict=True):
        for model, colour in colours(curves.model).items():
            plot_roc(
                axes, curves[(curves.model == model) & (curves.period == period)], model, colour
            )
        axes.set_title(period)
    add_legend(figure)
    return figure


def _panel(
    axes: Axes, metric: str, rows: pd.DataFrame, decayed: pd.DataFrame, narrow: bool
) -> None:
    periods = list(rows.period.unique())
    palette = colours(rows.model)
    for index, (model, colour) in enumerate(palette.items()):
        own, worse = (table[table.model == model] for table in (rows, decayed))
        plot_by_period(axes, own[own.period != "reference"], periods, colour, model)
        reference, aside = (
            own[own.period == "reference"].iloc[0],
            (index + 0.5) / len(palette) - 0.5,
        )
        axes.vlines(aside / 2, reference.lower, reference.upper, color=colour)
        axes.plot(aside / 2, reference.estimate, "D", color=colour, markersize=5)
        axes.axhline(reference.estimate, color=colour, linestyle="--", linewidth=0.8)
        ink = ALARM if len(palette) == 1 else colour
        axes.plot(worse.period.map(periods.index), worse.value, "v", color=ink, markersize=8)
    if metric in ("oe", "calibration_slope"):
        axes.axhline(1, color=GREY, linewidth=0.8)
    if len(decayed):
        axes.plot([], [], "v", color=ALARM if len(palette) == 1 else GREY, ms=8, label="decayed")
    axes.set_ylabel(title(metric))
    label_periods(axes, periods, narrow)
