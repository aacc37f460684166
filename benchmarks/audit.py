"""Times the audit of a deployed model's scores over 13 years, beside NannyML.

    python benchmarks/audit.py [--rows 1000000]

Both read one simulated Parquet table of time, score and label. ehrdrift runs its default analyses
with 1,000 replicates, and writes its report. NannyML gives two metrics by year, with no intervals.
Its environment takes about 2 GB, and needs a Python below 3.13.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from contest import BOOTSTRAPS, run_peer, run_study

FIRST_YEAR, YEARS = 2010, 13
AGREEMENT = 1e-6


def write_scores(path: Path, rows: int, seed: int) -> None:
    """Nearly every time stamp differs, and the scores slowly lose their meaning."""
    rng = np.random.default_rng(seed)
    start, end = (pd.Timestamp(year, 1, 1) for year in (FIRST_YEAR, FIRST_YEAR + YEARS))
    elapsed, signal = np.sort(rng.random(rows)), rng.normal(size=rows)
    risk = 1 / (1 + np.exp(3 - (1.3 - 0.4 * elapsed) * signal))
    table = {
        "time": (start + pd.to_timedelta(elapsed * (end - start).total_seconds(), "s")).floor("s"),
        "score": 1 / (1 + np.exp(3 - 1.3 * signal)),
        "label": (rng.random(rows) < risk).astype(np.int8),
    }
    pd.DataFrame(table).astype({"time": "datetime64[us]"}).to_parquet(path)


def compare(table: Path, options: argparse.Namespace) -> None:
    study = {
        "data": {"format": "table", "path": str(table), "time": "time"},
        "tasks": {"outcome": {"label": "label"}},
        "models": {"deployed": {"type": "scores", "column": "score"}},
        "bootstraps": BOOTSTRAPS,
    }
    rounds = [
        (
            run_study(study, table.parent, options.cores),
            run_peer("audit", {"path": str(table)}, table.parent, apart="nannyml"),
        )
        for _ in range(options.rounds)
    ]
    (ours, tables), (peer, found) = (
        sorted(runs, key=lambda run: run[0].seconds)[len(runs) // 2]
        for runs in zip(*rounds, strict=True)
    )
    print(f"\n### {options.rows:,} scores over {YEARS} years (simulated)\n")
    print("| Tool | Intervals | Seconds | CPU seconds | Peak MB |\n|---|---|--:|--:|--:|")
    for tool, timing in {
        f"ehrdrift | {BOOTSTRAPS:,} replicates": ours,
        "NannyML | none": peer,
    }.items():
        print(
            f"| {tool} | {timing.seconds:.1f} | {timing.cpu_seconds:.1f} | {timing.peak_mb:.0f} |"
        )
    metrics = pd.read_csv(tables / "decay/metrics.csv").query("metric == 'auroc'")
    auroc = metrics.set_index("period").estimate
    gap = np.max([abs(auroc[year] - value) for year, value in found.items()])
    print(f"\nAUROC differs by at most {gap:.0e} over {len(found)} years.")
    if not gap < AGREEMENT:
        raise SystemExit("The two tools disagree.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="report the median of this many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        table = Path(folder) / "scores.parquet"
        # In another process: a child starts with its parent's peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_scores, table, options.rows, options.seed).result()
        compare(table, options)


if __name__ == "__main__":
    main()
