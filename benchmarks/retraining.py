"""Times the default policies' back-test over 12 periods, beside a loop that refits for each.

    python benchmarks/retraining.py [--nhamcs visits_2015_2021.csv.gz]

Both start from one file, get the same cores, and bootstrap AUROC and O:E at every step.
"""

import argparse
from pathlib import Path

import pandas as pd

from contest import BOOTSTRAPS, contest_options, peer_job, run_peer, run_study, studies


def compare(name: str, study: dict, folder: Path, options: argparse.Namespace) -> None:
    halves = len(study["data"]["time"]) > 1
    study = study | {
        "periods": "half" if halves else "year",
        "reference": "held_out",
        "refits": 1,
        "metrics": ["auroc", "oe"],
        "bootstraps": BOOTSTRAPS,
        "analyses": {"retraining": {}},
    }
    job = peer_job(study, options) | {"training_periods": 1 + halves}
    rounds = [
        (run_study(study, folder, options.cores), run_peer("retraining", job, folder))
        for _ in range(options.rounds)
    ]
    (ours, tables), (loop, found) = (
        sorted(runs, key=lambda run: run[0].seconds)[len(runs) // 2]
        for runs in zip(*rounds, strict=True)
    )
    steps = pd.read_csv(tables / "retraining/steps.csv").query("metric == 'auroc'")
    print(f"\n### {name}, {steps.period.nunique()} periods\n")
    print("| Tool | Seconds | Times ours | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for tool, timing in {"ehrdrift": ours, "loop": loop}.items():
        speed = f"{timing.seconds:.1f} | {timing.seconds / ours.seconds:.1f}"
        print(f"| {tool} | {speed} | {timing.cpu_seconds:.0f} | {timing.peak_mb:.0f} |")
    print("\n| Policy | Mean AUROC: ehrdrift, loop | Updates |\n|---|--:|--:|")
    for policy, own in steps.groupby("policy", sort=False):
        auroc = f"{own.estimate.mean():.3f}, {found[policy]['auroc']:.3f}"
        print(
            f"| {policy} | {auroc} | {own.updated.sum()}, {found[policy]['updates']} |", flush=True
        )


def main() -> None:
    options = contest_options(__doc__).parse_args()
    for name, study, folder in studies(options):
        compare(name, study, folder, options)


if __name__ == "__main__":
    main()
