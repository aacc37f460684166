"""What a benchmark is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from timing import Failure, Timing

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CORES, SEED = 2, 1

Row = dict[str, str]
"""Cells by their heading. A row may leave some out."""
Run = tuple[Timing, Any]
"""A timing, and the answer that it bought."""


@dataclass(frozen=True)
class Options:
    folder: Path
    """Empty, and removed afterwards."""
    nhamcs: Path | None
    rounds: int
    quick: bool
    """Small sizes, to show that the benchmark runs and that the answers agree."""
    device: str = "cpu"


class Target(NamedTuple):
    """A row of the page's first table."""

    work: str
    target: str
    measured: str
    met: bool


class Result(NamedTuple):
    rows: list[Row]
    targets: Sequence[Target] = ()
    peers: Sequence[str] = ()
    """Packages, whose pinned versions go under the table."""
    note: str = ""
    """Measured facts that fit no column, such as how closely the answers agree."""


def medians(options: Options, *contestants: Callable[[], Run]) -> list[Run]:
    """Each one's run of median time. They take turns, so that a busy spell slows them all."""
    rounds = [[contestant() for contestant in contestants] for _ in range(options.rounds)]
    return [
        sorted(runs, key=lambda run: run[0].seconds)[len(runs) // 2]
        for runs in zip(*rounds, strict=True)
    ]


def costs(timing: Timing, ours: Timing | None = None) -> Row:
    """The usual cells. With `ours`, also the ratio to it, which is blank in its own row."""
    ratio = "" if ours is None or ours is timing else figure(timing.seconds / ours.seconds)
    return {
        "Seconds": figure(timing.seconds),
        **({"Times ehrdrift's": ratio} if ours else {}),
        "CPU seconds": figure(timing.cpu_seconds),
        "Peak MB": f"{timing.peak_mb:,.0f}",
    }


def speed_up(work: str, least: float, over: str, ratio: float) -> Target:
    return Target(work, f"{least:g}x {over}".strip(), f"{figure(ratio)}x", ratio >= least)


def figure(value: float) -> str:
    """Three digits, or as many as stand before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def require_close(what: str, gap: float, most: float) -> None:
    """A gap of NaN fails too."""
    if not gap <= most:
        raise Failure(f"The answers disagree. {what}: {gap:.3g} apart, and {most:g} is allowed.")
