"""Runs ehrdrift or a peer as a whole process."""

import json
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import yaml

from harness import CORES, HERE, ROOT
from timing import Timing, timed


def new_study(study: dict, folder: Path) -> Path:
    """A new folder that holds only study.yaml. Its runs write to `results` inside it."""
    home = Path(mkdtemp(dir=folder))
    settings = study | {"output": str(home / "results")}
    (home / "study.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return home


def snakemake(home: Path, *arguments: object, cores: int = CORES, **environment: str) -> Timing:
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
    command += ["--configfile", "study.yaml", "--cores", cores, *arguments]
    return timed(command, home, **environment)


def jobs_alone(home: Path, *rules: str, threads: int = CORES) -> Timing:
    """One process that plans the study and runs these rules' jobs in turn, without Snakemake."""
    command = [sys.executable, HERE / "jobs_alone.py", "study.yaml", *rules]
    return timed(command, home, OMP_NUM_THREADS=str(threads))


def run_study(study: dict, folder: Path, *arguments: object) -> tuple[Timing, Path]:
    """The timing of a first run, and the folder of its first task's results."""
    home = new_study(study, folder)
    return snakemake(home, *arguments), home / "results" / next(iter(study["tasks"]))


def run_peer(script: str, job: dict, folder: Path, apart: str = "") -> tuple[Timing, Any]:
    """The timing of a script in peers/, and the JSON on the last line that it prints."""
    (folder / "job.json").write_text(json.dumps(job))
    command = [peer_programs(apart) / "python", HERE / f"peers/{script}.py", "job.json"]
    timing = timed(command, folder)
    return timing, json.loads(timing.printed.splitlines()[-1])


@cache
def peer_programs(apart: str = "") -> Path:
    """The `bin` of the peers' environment. `apart` names a peer that has one of its own."""
    suffix = f"-{apart}" if apart else ""
    environment = HERE / f".peers{suffix}"
    if not environment.exists():
        venv.create(environment, with_pip=True)
    programs, requirements = environment / "bin", HERE / f"peers/requirements{suffix}.txt"
    subprocess.run([programs / "python", "-m", "pip", "install", "-qqr", requirements], check=True)
    return programs
