"""What each job asks of the machine, from the size of what it reads."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ehrdrift.plan.steps import Step
from ehrdrift.study.data import MedsData
from ehrdrift.study.networks import WIDTHS


class Cost(NamedTuple):
    """A base, and what each MB of input adds to it."""

    mb_a_thread: float
    mem_mb: int
    mem_per_mb: float
    minutes: int
    minutes_per_mb: float


# DuckDB spills to disk past `sql.MEMORY_LIMIT`, so only what a job takes out of it can grow.
# On Slurm, a job also holds two Snakemake processes of about 100 MB each.
COSTS = {
    "simulate": Cost(math.inf, 1000, 1.0, 10, 0.05),
    "table": Cost(1, 2200, 0.1, 10, 0.02),
    "events": Cost(1, 2200, 0.1, 10, 0.02),
    "cohort": Cost(1, 2200, 1.0, 10, 0.05),
    "features": Cost(5, 2200, 1.5, 10, 0.1),
    "fit": Cost(math.inf, 1700, 2.5, 30, 0.02),
    "summarise": Cost(math.inf, 2200, 2.0, 30, 0.1),
    "figures": Cost(math.inf, 500, 10.0, 10, 0.1),
    "report": Cost(math.inf, 500, 10.0, 10, 0.1),
}
MOST_THREADS, MOST_SIDE_BY_SIDE, NETWORK_SLOWNESS = 4, 10, 10
CUDA_MB = 2500  # for its libraries, in the host's memory
# Many partitions refuse a job of more than a day, which the second attempt then asks for.
MOST_MINUTES = 12 * 60
SIMULATED_MB_A_STAY = {False: 0.001, True: 0.002}  # without and with `inpatient_detail`


def threads(rule: str, step: Step, jobs: int) -> int:
    """Of a rule with so many `jobs`. Small ones are quicker side by side."""
    share = _cost(rule).mb_a_thread * min(jobs, MOST_SIDE_BY_SIDE)
    return min(MOST_THREADS, 1 + int(input_mb(rule, step) / share)) if share < math.inf else 1


def mem_mb(rule: str, step: Step, attempt: int) -> int:
    cost = _cost(rule)
    base = cost.mem_mb + (CUDA_MB if rule == "fit" and gpus(step) else 0)
    return attempt * math.ceil(base + cost.mem_per_mb * input_mb(rule, step))


def runtime(rule: str, step: Step, attempt: int) -> int:
    """In minutes."""
    cost = _cost(rule)
    work = input_mb(rule, step) * (_passes(step.arguments) if rule == "fit" else 1)
    return attempt * min(MOST_MINUTES, math.ceil(cost.minutes + cost.minutes_per_mb * work))


def gpus(fit: Step) -> int:
    model, device = (fit.arguments["training"][key] for key in ("model", "device"))
    if model["type"] == "xgboost":
        return int(model["params"].get("device", device) != "cpu")
    return int(model["type"] in WIDTHS and device == "cuda")


def input_mb(rule: str, step: Step) -> float:
    """Zero until every input exists. Snakemake asks again when the job is ready to start."""
    arguments = step.arguments
    if rule == "simulate":  # reads nothing, so its output stands in
        hospital = arguments["hospital"]
        stays = hospital["stays_per_year"] * (hospital["end"] - hospital["start"] + 1)
        return stays * SIMULATED_MB_A_STAY[hospital["inpatient_detail"]]
    paths, data = (Path(path) for path in (*step.files, *step.inputs)), arguments.get("data", {})
    if rule.startswith("summarise"):  # loads no records
        paths = (path for path in paths if path != Path(arguments["records"]))
    try:
        size = _bytes(paths)
    except FileNotFoundError:
        return 0.0
    if rule in ("cohort", "features") and data["format"] == "meds":  # read in place, not an input
        size += _meds_bytes(data["path"])
    return size / 1e6 / (data.get("shards", 1) if rule == "features" else 1)


def _cost(rule: str) -> Cost:
    return COSTS[rule.partition("_")[0]]


def _passes(fit: dict[str, Any]) -> int:
    """Roughly how many boosters' worth of training a batch is."""
    model, refits = (fit["training"][key] for key in ("model", "refits"))
    subsets = len(fit["arguments"].get("subsets", ())) or 1
    candidates = math.prod(map(len, model["grid"].values()))
    return refits * subsets * candidates * (NETWORK_SLOWNESS if model["type"] in WIDTHS else 1)


@cache
def _meds_bytes(folder: str) -> int:
    """Each job asks several times, and the folder may hold thousands of files."""
    return _bytes(MedsData(format="meds", path=folder).files())


def _bytes(paths: Iterable[Path]) -> int:
    return sum(_bytes(path.iterdir()) if path.is_dir() else path.stat().st_size for path in paths)
