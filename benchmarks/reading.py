"""The `events` job on one core, on MIMIC- and OMOP-shaped data at two sizes."""

from functools import partial
from pathlib import Path

import pandas as pd

from contest import jobs_alone, new_study
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from harness import Options, Result, Run, Target, costs, figure, medians
from shaped_copies import WRITERS

MOST_SLOWDOWN, MOST_MB = 12, 4000


def measure(options: Options) -> Result:
    sizes = (20, 200) if options.quick else (500, 5000)
    for stays in sizes:
        simulate(Hospital(start=2010, end=2016, stays_per_year=stays), options.folder / str(stays))
    rows, slowdowns, peaks = [], [], []
    for shape, write in WRITERS.items():
        copies = [options.folder / f"{shape}-{stays}" for stays in sizes]
        for stays, copy in zip(sizes, copies, strict=True):
            write(options.folder / str(stays), copy)
        runs = medians(options, *(partial(read, shape, copy) for copy in copies))
        rows += [{"Format": f"`{shape}`", "Rows": f"{n:,}"} | costs(timing) for timing, n in runs]
        small, large = (timing.cpu_seconds / n for timing, n in runs)
        slowdowns.append(10 * large / small)
        peaks += [timing.peak_mb for timing, _ in runs]
    target = Target(
        "Reading ten times the rows",
        f"At most {MOST_SLOWDOWN}x the CPU time, in {MOST_MB:,} MB",
        f"{figure(max(slowdowns))}x, in {max(peaks):,.0f} MB",
        max(slowdowns) <= MOST_SLOWDOWN and max(peaks) <= MOST_MB,
    )
    return Result(rows, [target])


def read(shape: str, copy: Path) -> Run:
    study = {"data": {"format": shape, "path": str(copy)}, "tasks": {"died": {"outcome": "death"}}}
    home = new_study(study, copy.parent)
    timing = jobs_alone(home, "events", threads=1)
    [counts] = home.glob("results/_steps/events/*/rows.parquet")
    return timing, pd.read_parquet(counts).rows.sum()
