"""Time and peak memory of the `events` job on MIMIC- and OMOP-shaped data, at two sizes.

    python benchmarks/reading.py

Ten times the rows must take at most twelve times the CPU time, in under 4 GB.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from shaped_copies import WRITERS
from timing import timed

STAYS_PER_YEAR = (500, 5000)
MOST_SLOWDOWN, MOST_MB = 12, 4000
JOB = """
import sys
from ehrdrift.sources.shards import store_shard
store_shard({"format": sys.argv[1], "path": sys.argv[2]}, 0, [], "stored")
"""


def measure(stays_per_year):
    """Yield each format with its rows and timing."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate(Hospital(start=2010, end=2016, stays_per_year=stays_per_year), folder / "meds")
        for shape in WRITERS:
            # In a process of its own, because a child's peak memory starts from its parent's.
            copier = Path(__file__).resolve().with_name("shaped_copies.py")
            timed([sys.executable, copier, "meds", shape, shape], folder)
            timing = timed([sys.executable, "-c", JOB, shape, shape], folder)
            yield shape, pd.read_parquet(folder / "stored/rows.parquet").rows.sum(), timing


def main():
    cost_per_row, faults = {}, []
    print("| Format | Rows | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|")
    for stays_per_year in STAYS_PER_YEAR:
        for shape, rows, timing in measure(stays_per_year):
            print(
                f"| {shape} | {rows:,} | {timing.seconds:.1f} | {timing.cpu_seconds:.1f} "
                f"| {timing.peak_mb:.0f} |",
                flush=True,
            )
            cost = timing.cpu_seconds / rows
            if (slowdown := 10 * cost / cost_per_row.setdefault(shape, cost)) > MOST_SLOWDOWN:
                faults.append(f"{shape}: ten times the rows took {slowdown:.1f} times as long.")
            if timing.peak_mb > MOST_MB:
                faults.append(f"{shape}: {timing.peak_mb:.0f} MB.")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
