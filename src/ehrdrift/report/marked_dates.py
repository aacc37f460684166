"""The study's own `dates`, such as that of a new laboratory system, on an axis of periods."""

from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Self

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from ehrdrift.tables import read_table

INK = "#374151"
LONGEST_NAME = 32
NEAREST_NAMES = 0.035  # of the axis; names that are closer together would overlap


@dataclass(frozen=True)
class MarkedDates:
    dates: Mapping[str, date] = field(default_factory=dict)
    spans: Mapping[str, tuple[date, date]] = field(default_factory=dict)
    """Each period's [start, end), which its label does not always tell."""

    @classmethod
    def read(cls, dates: Mapping[str, date], periods: Path) -> Self:
        rows = read_table(periods)[["period", "first_day", "last_day"]].to_numpy()
        spans = {
            label: (date.fromisoformat(first), date.fromisoformat(last) + timedelta(days=1))
            for label, first, last in rows
        }
        return cls(dates, spans)

    def places(self, periods: Sequence[str]) -> Iterator[tuple[float, str]]:
        """Period i runs from i - 0.5 to i + 0.5. A date in a gap lies where its neighbours meet."""
        shown = [(i, *self.spans[label]) for i, label in enumerate(periods) if label in self.spans]
        for name, day in sorted(self.dates.items(), key=lambda item: item[1]):
            if shown and shown[0][1] <= day < shown[-1][2]:
                index, start, end = next(span for span in shown if day < span[2])
                yield index - 0.5 + max((day - start) / (end - start), 0), name

    def draw(self, axes: Axes, periods: Sequence[str]) -> None:
        neighbours: list[tuple[float, list[str]]] = []
        # White edges keep it legible on a heat map.
        edge = [withStroke(linewidth=1.8, foreground="white")]
        for place, name in self.places(periods):
            axes.axvline(place, color=INK, linewidth=0.6, path_effects=edge, zorder=1.5)
            if not neighbours or place - neighbours[-1][0] >= NEAREST_NAMES * len(periods):
                neighbours.append((place, []))
            neighbours[-1][1].append(name)
        for place, names in neighbours:
            has_room_before = place + 0.5 > len(periods) / 10
            axes.annotate(
                "\n".join(map(_shortened, names)),
                (place, 0),
                xycoords=axes.get_xaxis_transform(),
                xytext=(-2 if has_room_before else 2, 3),
                textcoords="offset points",
                rotation=90,
                ha="right" if has_room_before else "left",
                va="bottom",
                multialignment="left",
                fontsize=7,
                color=INK,
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
                zorder=1.6,  # beneath the curves
                parse_math=False,
                clip_on=True,
                in_layout=False,
            )


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


MARKED: ContextVar[MarkedDates | None] = ContextVar("marked_dates", default=None)
"""Set for a whole job, like the style, so that no figure has to pass the dates along."""
