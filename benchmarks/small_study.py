"""A small table with every default, from the start of `snakemake` to the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from contest import new_study, snakemake
from harness import SEED, Options, Result, Run, Target, costs, figure, medians
from timing import Failure

ROWS, YEARS, MOST_SECONDS = 5000, np.arange(2017, 2022), 30


def measure(options: Options) -> Result:
    table = options.folder / "visits.csv"
    write_visits(table)
    study = {
        "data": {"format": "table", "path": str(table), "time": "day", "subject": "patient"},
        "tasks": {"admitted": {"label": "admitted"}},
        "groups": {
            "demographics": {"columns": ["age", "sex"]},
            "vitals": {"columns": ["vital*"]},
            "diagnoses": {"code_columns": ["diagnosis*"]},
        },
    }

    def run(**environment: str) -> Run:
        home = new_study(study, options.folder)
        return snakemake(home, **environment), home / "results/admitted"

    kernels = {"NUMBA_CACHE_DIR": str(options.folder / "kernels")}
    first, _ = run(**kernels)
    [(later, tables)] = medians(options, lambda: run(**kernels))
    shapley = pd.read_csv(tables / "attribution/shapley.csv")
    decay = shapley.query("level == 'group' and quantity == 'decay'").set_index("name").estimate
    if decay.idxmax() != "diagnoses":
        raise Failure(f"The diagnoses were renamed, but the study blames {decay.idxmax()}.")
    rows = [
        {"Run": "A new study"} | costs(later),
        {"Run": "The first after installing, which compiles the kernels"} | costs(first),
    ]
    measured = f"{figure(later.seconds)} s; {figure(first.seconds)} s after installing"
    work, met = "A small table study, start to report", later.seconds < MOST_SECONDS
    return Result(rows, [Target(work, f"Under {MOST_SECONDS} s", measured, met)])


def write_visits(path: Path) -> None:
    """Ten vitals and five diagnoses a visit. The diagnoses are renamed in the last two years."""
    rng, year = np.random.default_rng(SEED), np.repeat(YEARS, ROWS // len(YEARS))
    acute, chronic = rng.normal(size=(2, ROWS))
    days = pd.to_datetime(year.astype(str)) + pd.to_timedelta(rng.integers(365, size=ROWS), "D")
    columns = {
        "patient": rng.integers(ROWS, size=ROWS),
        "day": days.strftime("%Y-%m-%d"),
        "admitted": (acute + 1.5 * chronic + rng.logistic(size=ROWS) > 2).astype(int),
        "age": (55 + 3 * chronic + rng.normal(0, 12, ROWS)).round(),
        "sex": rng.choice(["F", "M"], ROWS),
    }
    for number in range(10):
        columns[f"vital{number}"] = (80 + 5 * acute + rng.normal(0, 10, ROWS)).round(1)
    for number in range(5):
        code = (50 + 4 * chronic + rng.normal(0, 4, ROWS)).astype(int).astype(str)
        columns[f"diagnosis{number}"] = np.char.add(np.where(year < YEARS[-2], "A", "B"), code)
    pd.DataFrame(columns).to_csv(path, index=False)
