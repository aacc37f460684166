"""Saves an analysis's figures, and holds the look that they share."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import validate_call

from ehrdrift.registry import load
from ehrdrift.report.alt_text import described
from ehrdrift.report.marked_dates import MARKED, MarkedDates
from ehrdrift.report.small_cells import read_shareable

# Six of Okabe and Ito's colours and two dark ones, which stay apart under colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000", "#332288", "#8C510A")
# Each colour has its own marker, dashes and hatching, so that nothing is told by colour alone.
MARKERS = dict(zip(PALETTE, "os^PX*p<", strict=True))
DASHES = dict(zip(PALETTE, cycle(("-", "--", "-.", ":")), strict=False))
HATCHES = dict(zip(PALETTE, ("", "///", "...", "xxx", "\\\\\\", "++", "oo", "--"), strict=True))
ALARM, GREY = "#D55E00", "#6B7280"
MOST_TICKS, MOST_CURVES, TITLE_WIDTH = 14, 4, 80

STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "font.size": 9,
    "hatch.color": "white",
    "hatch.linewidth": 0.6,
    "grid.color": "#E5E7EB",
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
}


@validate_call
def draw_figures(
    *,
    draw: str,
    task: str,
    simulated: bool,
    dates: dict[str, date],
    tables: dict[str, Path],
    folder: Path,
    periods: Path | None = None,
) -> None:
    """`draw` is the import path of a function from tables to (name, title, Figure) triples."""
    folder.mkdir(parents=True, exist_ok=True)
    MARKED.set(MarkedDates.read(dates, periods) if periods else None)
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        for name, title, figure in load(draw)(**{k: read_shareable(v) for k, v in tables.items()}):
            mark = " (simulated data)" if simulated else ""
            heading = f"{task}: {title}{mark}"
            figure.suptitle(fill(heading, TITLE_WIDTH), x=0.005, ha="left")
            about = {"Title": heading, "Description": described(figure)}
            figure.savefig(folder / f"{name}.png", dpi=150, metadata=about)
            figure.set_layout_engine("none")  # laying out again would double the time
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})


Drawn = Iterable[tuple[str, str, Figure]]


def panels(count: int, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    columns = 1 if count == 1 else 2
    rows = -(-count // columns)
    figure = Figure(figsize=(8, 0.6 + height * rows))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(PALETTE), strict=False))


def marked(colour: str) -> dict[str, Any]:
    """The style of a line in this colour."""
    return {"color": colour, "marker": MARKERS.get(colour, "o")}


def in_legend(name: str) -> str:
    """Matplotlib drops a label that starts with an underscore."""
    return f" {name}" if name.startswith("_") else name


def plot_by_period(
    axes: Axes, rows: pd.DataFrame, periods: Sequence[str], colour: str, label: str
) -> None:
    """A line with its interval as a band. A period with no estimate leaves a gap."""
    aligned = rows.set_index("period").reindex(periods)
    places = np.arange(len(periods))
    axes.fill_between(places, aligned.lower, aligned.upper, color=colour, alpha=0.14, linewidth=0)
    if aligned.estimate.count() == 1:
        axes.vlines(places, aligned.lower, aligned.upper, color=colour)
    axes.plot(places, aligned.estimate, markersize=4, label=in_legend(label), **marked(colour))


def label_periods(axes: Axes, periods: Sequence[str], narrow: bool) -> None:
    step = -(-len(periods) // MOST_TICKS)
    shown = periods[::step]
    crowded = len(shown) * (max(map(len, shown)) + 1) > (45 if narrow else 115)
    tilt, anchor = (40, "right") if crowded else (0, "center")
    axes.set_xticks(range(0, len(periods), step), shown, rotation=tilt, ha=anchor)
    axes.set_xlim(-0.5, len(periods) - 0.5)
    axes.grid(axis="y")
    if dates := MARKED.get():
        dates.draw(axes, periods)


def spaced_out(periods: Iterable[str]) -> list[str]:
    """As many as curves can be told apart, from the first to the last."""
    every = list(dict.fromkeys(periods))
    places = np.unique(np.linspace(0, len(every) - 1, MOST_CURVES).round().astype(int))
    return [every[place] for place in places]


def plot_roc(axes: Axes, rows: pd.DataFrame, label: str, colour: str) -> None:
    rates, caught = [0, *rows.false_alert_rate], [0, *rows.sensitivity]
    axes.plot([0, 1], [0, 1], color="#E5E7EB", linewidth=0.8, zorder=0)
    axes.plot(rates, caught, linestyle=DASHES[colour], color=colour, linewidth=1.4, label=label)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1))
    axes.set_box_aspect(1)


def add_legend(figure: Figure) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=5)
