"""The audit of a deployed model's scores over 13 years, beside NannyML."""

from pathlib import Path

import numpy as np
import pandas as pd

from contest import run_peer, run_study
from harness import SEED, Options, Result, costs, medians, require_close

FIRST_YEAR, YEARS = 2010, 13
AGREEMENT = 1e-6


def measure(options: Options) -> Result:
    table = options.folder / "scores.parquet"
    write_scores(table, 20_000 if options.quick else 1_000_000, SEED)
    study = {
        "data": {"format": "table", "path": str(table), "time": "time"},
        "tasks": {"outcome": {"label": "label"}},
        "models": {"deployed": {"type": "scores", "column": "score"}},
    }
    (ours, tables), (peer, found) = medians(
        options,
        lambda: run_study(study, options.folder),
        lambda: run_peer("audit", {"path": str(table)}, options.folder, apart="nannyml"),
    )
    metrics = pd.read_csv(tables / "decay/metrics.csv").query("metric == 'auroc'")
    auroc = metrics.set_index("period").estimate
    gap = np.max([abs(auroc[year] - value) for year, value in found.items()])
    require_close("AUROC by year", gap, AGREEMENT)
    rows = [{"Tool": "ehrdrift"} | costs(ours), {"Tool": "NannyML"} | costs(peer)]
    return Result(rows, peers=["nannyml"], note=f"The yearly AUROCs agree to {gap:.0e}.")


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
