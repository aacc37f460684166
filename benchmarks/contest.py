"""Gives ehrdrift and a peer's script the same table, and times each as a whole process."""

import argparse
import json
import subprocess
import sys
import venv
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import yaml

from ehrdrift.patterns import matching_columns
from paper_table import STUDY, write_paper_table
from timing import Timing, timed

HERE = Path(__file__).resolve().parent
BOOTSTRAPS = 1000


def contest_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--nhamcs", type=Path, help="also time this file; see docs/nhamcs.md")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="report the median of this many")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def studies(options: argparse.Namespace) -> Iterator[tuple[str, dict, Path]]:
    """Each one's name, its settings, and a folder to run it in."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        table = folder / "paper.parquet"
        # In another process: a child starts with its parent's peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_paper_table, table, options.seed).result()
        study = STUDY | {"data": STUDY["data"] | {"path": str(table)}}
        yield "The paper's size (simulated)", study, folder
        if options.nhamcs:
            yield "NHAMCS", nhamcs_study(options.nhamcs), folder


def nhamcs_study(path: Path) -> dict:
    """The example study, but by visit: the peers' bootstrap has no clusters."""
    study = yaml.safe_load((HERE.parent / "config/studies/nhamcs.yaml").read_text())
    del study["data"]["cluster"]
    study["data"]["path"] = str(path.resolve())
    return study


def run_study(study: dict, folder: Path, cores: int) -> tuple[Timing, Path]:
    """The timing, and the folder of the task's tables."""
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", HERE.parent / "Snakefile"]
    timing = timed([*snakemake, "--cores", cores, "--configfile", "study.yaml", "-F"], folder)
    return timing, folder / "results/study" / next(iter(study["tasks"]))


def run_peer(script: str, job: dict, folder: Path, apart: str = "") -> tuple[Timing, dict]:
    (folder / "job.json").write_text(json.dumps(job))
    timing = timed([peers_python(apart), HERE / f"peers/{script}.py", "job.json"], folder)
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
        "time": data["time"],
        "label": next(iter(study["tasks"].values()))["label"],
        "groups": groups,
        "reference": study.get("reference", "held_out"),
        "bootstraps": BOOTSTRAPS,
        "cores": options.cores,
        "seed": options.seed,
    }


@cache
def peers_python(apart: str = "") -> Path:
    """`apart` names a peer with an environment of its own, because it is large."""
    suffix = f"-{apart}" if apart else ""
    environment = HERE / f".peers{suffix}"
    if not environment.exists():
        venv.create(environment, with_pip=True)
    python = environment / "bin/python"
    requirements = HERE / f"peers/requirements{suffix}.txt"
    subprocess.run([python, "-m", "pip", "install", "-qqr", requirements], check=True)
    return python
