"""What each job of a finished run says it cost."""

import re
from pathlib import Path
from typing import NamedTuple

USAGE = re.compile(r"CPU seconds: ([\d.]+) to start, ([\d.]+) to work. Peak MB: (\d+)")


class Usage(NamedTuple):
    start: float
    work: float
    peak_mb: float


def usages(home: Path, pattern: str) -> list[Usage]:
    """Of the jobs whose logs match, such as `fit/TASK/MODEL/*`."""
    logs = home / "results/_steps/logs"
    files = {*logs.glob(f"{pattern}.log"), *logs.glob(f"{pattern}/**/*.log")}
    return [Usage(*map(float, USAGE.search(file.read_text()).groups())) for file in files]


def total(jobs: list[Usage]) -> Usage:
    starts, works, peaks = zip(*jobs, strict=True)
    return Usage(sum(starts), sum(works), max(peaks))
