"""Times attribution as a whole `snakemake` process, beside a user's script and the paper's recipe.

    python benchmarks/attribution.py [--nhamcs visits_2015_2021.csv.gz]

All three start from one file and get the same cores. The paper's recipe is timed on a sample of
the subsets, and scaled up.
"""

import argparse
import json
import subprocess
import sys
import venv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import yaml

from ehrdrift.analyses.attribution.plan import members
from ehrdrift.patterns import matching_columns
from paper_table import STUDY, write_paper_table
from timing import Timing, timed

HERE = Path(__file__).resolve().parent
BOOTSTRAPS = 1000


def peers_python() -> Path:
    environment = HERE / ".peers"
    if not environment.exists():
        venv.create(environment, with_pip=True)
    python = environment / "bin/python"
    requirements = HERE / "peers/requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-qqr", requirements], check=True)
    return python


def run_ours(study: dict, folder: Path, cores: int) -> tuple[Timing, np.ndarray, pd.Series]:
    """The timing, each subset's AUROC in both periods, and each group's part of the decay."""
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", HERE.parent / "Snakefile"]
    timing = timed([*snakemake, "--cores", cores, "--configfile", "study.yaml", "-F"], folder)
    tables = folder / "results/study" / next(iter(study["tasks"])) / "attribution"
    subsets = pd.read_csv(tables / "subsets.csv")
    by_period = subsets.pivot(index="groups", columns="period", values="estimate")
    names = ["+".join(members(c, list(study["groups"]))) for c in range(1, len(by_period) + 1)]
    shapley = pd.read_csv(tables / "shapley.csv").query("level == 'group' and quantity == 'decay'")
    auroc = by_period.loc[names, subsets.period.unique()].to_numpy()
    return timing, auroc, shapley.set_index("name").estimate


def run_peer(python: Path, job: dict, folder: Path) -> tuple[Timing, dict]:
    (folder / "job.json").write_text(json.dumps(job))
    timing = timed([python, HERE / "peers/attribution.py", "job.json"], folder)
    return timing, json.loads(timing.printed.splitlines()[-1])


def peer_job(study: dict, options: argparse.Namespace) -> dict:
    data = study["data"]
    columns = duckdb.sql(f"FROM '{data['path']}'").columns
    groups = {
        name: {
            "coded": "code_columns" in group,
            "columns": matching_columns(
                group.get("columns") or group["code_columns"], columns, name
            ),
        }
        for name, group in study["groups"].items()
    }
    return {
        "path": data["path"],
        "missing": data.get("missing", []),
        "year": data["time"][0],
        "label": next(iter(study["tasks"].values()))["label"],
        "groups": groups,
        "reference": study.get("reference", "held_out"),
        "bootstraps": BOOTSTRAPS,
        "cores": options.cores,
        "seed": options.seed,
    }


def compare(
    name: str, study: dict, python: Path, folder: Path, options: argparse.Namespace
) -> None:
    study = study | {"refits": 1, "bootstraps": BOOTSTRAPS, "analyses": {"attribution": {}}}
    job, everything = peer_job(study, options), np.arange(1, 2 ** len(study["groups"]))
    sample = np.random.default_rng(options.seed).choice(everything, options.sample, replace=False)
    script_job = job | {"recipe": "script", "coalitions": everything.tolist()}
    rounds = [
        (run_ours(study, folder, options.cores), run_peer(python, script_job, folder))
        for _ in range(options.rounds)
    ]
    ours, auroc, decay = sorted((r[0] for r in rounds), key=lambda r: r[0].seconds)[
        len(rounds) // 2
    ]
    script, found = sorted((r[1] for r in rounds), key=lambda r: r[0].seconds)[len(rounds) // 2]
    paper_job = job | {"recipe": "paper", "coalitions": sample.tolist()}
    paper, sampled = run_peer(python, paper_job, folder)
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


def nhamcs_study(path: Path) -> dict:
    """The example study, but by visit: the peers' bootstrap has no clusters."""
    study = yaml.safe_load((HERE.parent / "config/studies/nhamcs.yaml").read_text())
    del study["data"]["cluster"]
    study["data"]["path"] = str(path.resolve())
    return study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nhamcs", type=Path, help="also time this file; see docs/nhamcs.md")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="report the median of this many")
    parser.add_argument("--sample", type=int, default=8, help="subsets for the paper's recipe")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    python = peers_python()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        table = folder / "paper.parquet"
        # In another process: a child starts with its parent's peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_paper_table, table, options.seed).result()
        study = STUDY | {"data": STUDY["data"] | {"path": str(table)}}
        compare("The paper's size (simulated)", study, python, folder, options)
        if options.nhamcs:
            compare("NHAMCS", nhamcs_study(options.nhamcs), python, folder, options)


if __name__ == "__main__":
    main()
