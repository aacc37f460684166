"""The bootstrap of AUROC and AUPRC for many models, warm and on one core, beside `scors`."""

import time

import numpy as np

from contest import run_peer
from ehrdrift.stats.ranking import AUPRC, AUROC
from ehrdrift.stats.weights import bootstrap_weights
from harness import (
    SEED,
    Options,
    Result,
    Row,
    Run,
    Target,
    figure,
    medians,
    require_close,
    speed_up,
)
from timing import Timing

TARGETS = {2000: 25, 25_000: 15}  # by rows
REPLICATES, PREVALENCE = 1000, 0.1
CHECKED, AGREEMENT = 20, 1e-6


def measure(options: Options) -> Result:
    rows, targets = zip(*(compare(size, options) for size in TARGETS), strict=True)
    return Result(list(rows), targets, ["scors"])


def compare(size: int, options: Options) -> tuple[Row, Target]:
    rng = np.random.default_rng(SEED)
    labels, units = rng.random(size) < PREVALENCE, rng.integers(2**64, size=size, dtype=np.uint64)
    skill = np.linspace(0.2, 1.8, 3 if options.quick else 127)[:, None]
    models = (skill * labels + rng.normal(size=(len(skill), size))).astype(np.float32)

    def replicates(count: int) -> np.ndarray:
        """As the analyses call them: one metric of one model at a time, with the data itself."""
        weights = bootstrap_weights(units, range(1 + count))
        return np.array(
            [
                [metric.replicates(labels, scores, weights) for metric in (AUROC, AUPRC)]
                for scores in (model.astype(np.float64) for model in models)
            ]
        )

    replicates(CHECKED)  # loads the kernels
    shared = bootstrap_weights(units, range(1 + CHECKED)).T.copy()
    np.savez(options.folder / "scores.npz", labels=labels, scores=models, weights=shared)

    def ours() -> Run:
        started, cpu_started = time.perf_counter(), time.process_time()
        found = replicates(REPLICATES)
        return Timing(time.perf_counter() - started, time.process_time() - cpu_started), found

    def scors() -> Run:
        job = {"path": "scores.npz", "bootstraps": REPLICATES, "seed": SEED}
        _, found = run_peer("bootstrap", job, options.folder)
        return Timing(*found["costs"]), np.swapaxes(found["checked"], 1, 2)

    (own, found), (peer, theirs) = medians(options, ours, scors)
    gap = np.abs(found[:, :, : 1 + CHECKED] - theirs).max()
    require_close("Replicates on shared weights", gap, AGREEMENT)
    # One thread each, so CPU time is the wall time less what other processes took.
    ratio = peer.cpu_seconds / own.cpu_seconds
    row = {
        "Rows": f"{size:,}",
        "ehrdrift, CPU seconds": figure(own.cpu_seconds),
        "`scors`": figure(peer.cpu_seconds),
        "Times ehrdrift's": figure(ratio),
        "Largest difference": f"{gap:.0e}",
    }
    return row, speed_up(
        f"Bootstrap of 127 models on {size:,} rows", TARGETS[size], "`scors`", ratio
    )
