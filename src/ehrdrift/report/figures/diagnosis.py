"""One small plot for each of the most harmful changes."""

from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS
from ehrdrift.report import drawing
from ehrdrift.report.sections import diagnosis_words as words

MOST_PANELS, TITLE_WIDTH = 6, 52
SHARES = {"share": "% with it", "count": "Mean number present"}


def draw(
    findings: pd.DataFrame, stories: pd.DataFrame, curves: pd.DataFrame, models: pd.DataFrame
) -> drawing.Drawn:
    for model, own in stories.groupby("model", sort=False):
        courses = curves[curves.model == model]
        shown = own[own.story.isin(courses[courses.patients >= FEWEST_PATIENTS].story)]
        shown = shown[shown.harm > 0] if (shown.harm > 0).any() else shown
        if shown.empty:
            continue
        figure, grid = drawing.panels(min(len(shown), MOST_PANELS), height=2.1)
        for axes, story in zip(grid, shown.itertuples(), strict=False):
            members, rows = words.members(findings, story), courses[courses.story == story.story]
            _panel(axes, story, rows, members)
            axes.set_title(fill(words.headline(story, members), TITLE_WIDTH), fontsize=9)
            drawing.label_periods(axes, list(rows.period.unique()), narrow=len(grid) > 1)
        yield f"{model}_changes", f"what changed for {model}", figure


def _panel(axes: Axes, story: Any, rows: pd.DataFrame, members: pd.DataFrame) -> None:
    periods, measure = list(rows.period.unique()), rows.measure.iloc[0]
    axes.axvspan(-0.5, rows[rows.training].period.nunique() - 0.5, color="#F3F4F6")
    axes.axvline(periods.index(story.period) - 0.5, color=drawing.ALARM, ls="--", linewidth=1)
    # What vanished has the same colour in every panel.
    colours = drawing.colours(rows.series.sort_values(key=lambda s: s != "vanished", kind="stable"))
    safe = rows[rows.patients >= FEWEST_PATIENTS]
    for series, own in safe.groupby("series", sort=False):
        scaled = own.assign(estimate=own.estimate * (100 if measure == "share" else 1))
        drawing.plot_by_period(axes, scaled, periods, colours[str(series)], str(series))
    if len(colours) > 1:
        axes.legend(fontsize=8)
    if measure in SHARES:
        axes.set_ylabel(SHARES[measure])
        axes.set_ylim(bottom=-0.04 * axes.get_ylim()[1])
        return
    detail = members.detail.iloc[0]
    axes.set_ylabel(measure.capitalize() + ("" if pd.isna(detail) else f" of {detail}"))
    if story.kind == "scale" and (safe.lower.fillna(safe.estimate) > 0).all():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
