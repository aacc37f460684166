"""What a figure shows, for a reader who cannot see it."""

from collections.abc import Iterable

from matplotlib.figure import Figure

from ehrdrift.report.words import joined

MOST_NAMED = 8


def described(figure: Figure) -> str:
    parts = {
        "Panels": (axes.get_title("left") for axes in figure.axes),
        "Axes": (name for axes in figure.axes for name in (axes.get_ylabel(), axes.get_xlabel())),
        "Key": (text.get_text() for legend in figure.legends for text in legend.get_texts()),
    }
    return " ".join(f"{part}: {names}." for part, own in parts.items() if (names := _listed(own)))


def _listed(names: Iterable[str]) -> str:
    distinct = [" ".join(name.split()) for name in dict.fromkeys(names) if name]
    if len(distinct) > MOST_NAMED:
        distinct[MOST_NAMED:] = [f"{len(distinct) - MOST_NAMED} more"]
    return joined(distinct) if distinct else ""
