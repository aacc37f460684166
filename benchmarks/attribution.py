"""Times attribution as a whole `snakemake` process, beside a user's script and the paper's recipe.

    python benchmarks/attribution.py [--nhamcs visits_2015_2021.csv.gz]

All three start from one file and get the same cores. The paper's recipe is timed on a sample of
the subsets, and scaled up.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from contest import BOOTSTRAPS, contest_options, peer_job, run_peer, run_study, studies
from ehrdrift.analyses.attribution.plan import members
from timing import Timing


def run_ours(study: dict, folder: Path, cores: int) -> tuple[Timing, np.ndarray, pd.Series]:
    """The timing, each subset's AUROC in both periods, and each group's part of the decay."""
    timing, tables = run_study(study, folder, cores)
    tables /= "attribution"
    subsets = pd.read_csv(tables / "subsets.csv")
    by_period = subsets.pivot(index="groups", columns="period", values="estimate")
    names = ["+".join(members(c, list(study["groups"]))) for c in range(1, len(by_period) + 1)]
    shapley = pd.read_csv(tables / "shapley.csv").query("level == 'group' and quantity == 'decay'")
    auroc = by_period.loc[names, subsets.period.unique()].to_numpy()
    return timing, auroc, shapley.set_index("name").estimate


def compare(name: str, study: dict, folder: Path, options: argparse.Namespace) -> None:
    study = study | {"refits": 1, "bootstraps": BOOTSTRAPS, "analyses": {"attribution": {}}}
    job, everything = peer_job(study, options), np.arange(1, 2 ** len(study["groups"]))
    sample = np.random.default_rng(options.seed).choice(everything, options.sample, replace=False)
    script_job = job | {"recipe": "script", "coalitions": everything.tolist()}
    rounds = [
        (run_ours(study, folder, options.cores), run_peer("attribution", script_job, folder))
        for _ in range(options.rounds)
    ]
    ours, auroc, decay = sorted((r[0] for r in rounds), key=lambda r: r[0].seconds)[
        len(rounds) // 2
    ]
    script, found = sorted((r[1] for r in rounds), key=lambda r: r[0].seconds)[len(rounds) // 2]
    paper_job = job | {"recipe": "paper", "coalitions": sample.tolist()}
    paper, sampled = run_peer("attribution", paper_job, folder)
    paper_seconds = paper.seconds + sampled["subset_seconds"] * (len(everything) / len(sample) - 1)

    print(f"\n### {name}\n")
    print(
        "| Tool | Seconds | Times ours | Peak MB | AUROC, reference / last | Ours, same subsets |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for tool, timing, seconds, theirs, subsets in (
        ("ehrdrift", ours, ours.seconds, auroc, everything),
        ("a user's script", script, script.seconds, found["auroc"], everything),
        (
            f"the paper's recipe, from {len(sample)} subsets",
            paper,
            paper_seconds,
            sampled["auroc"],
            sample,
        ),
    ):
        means = (
            " / ".join(f"{m:.4f}" for m in np.mean(a, axis=0)) for a in (theirs, auroc[subsets - 1])
        )
        speed = f"{seconds:.1f} | {seconds / ours.seconds:.1f} | {timing.peak_mb:.0f}"
        print(f"| {tool} | {speed} | {' | '.join(means)} |")
    theirs = pd.Series(found["decay"], decay.index)
    print(
        f"\nThe largest part of the decay: {decay.idxmax()} ({decay.max():.3f}) by ehrdrift, and "
        f"{theirs.idxmax()} ({theirs.max():.3f}) by the script. "
        f"CPU seconds: {ours.cpu_seconds:.0f} and {script.cpu_seconds:.0f}.",
        flush=True,
    )


def main() -> None:
    parser = contest_options(__doc__)
    parser.add_argument("--sample", type=int, default=8, help="subsets for the paper's recipe")
    options = parser.parse_args()
    for name, study, folder in studies(options):
        compare(name, study, folder, options)


if __name__ == "__main__":
    main()
