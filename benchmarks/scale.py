"""A hospital of 100 million events from raw MEDS to the report, and one a tenth of its size."""

from pathlib import Path

import pandas as pd
import pyarrow.dataset

from contest import new_study, snakemake
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.builtin.simulated import CONCEPTS
from ehrdrift.study.simulation import Hospital
from harness import Options, Result, Row, Target, costs, figure
from job_logs import total, usages
from timing import Failure, Timing

STAYS_A_YEAR, MOST_SLOWDOWN, MOST_MB = 34_000, 12, 4000
MOST_GROUPS, MOST_PLANNING_SECONDS = 12, 10
STAGES = {
    "events": "events",
    "cohort": "cohort",
    "features": "features",
    "fit": "fit",
    "summarise": "summarise_*",
}
VALUES = ["min", "max", "last"]
STUDY = {
    "tasks": {
        "death": {"outcome": "death"},
        "sepsis": {
            "outcome": "sepsis3",
            "stay": "icu",
            "every": "1h",
            "until": "24h",
            "within": "24h",
        },
    },
    "groups": {
        "demographics": {"codes": ["MEDS_BIRTH", "GENDER//*"]},
        "vitals": {"codes": ["VITAL//*"], "window": "24h", "values": VALUES},
        "labs": {"codes": ["LAB//*"], "window": "14d", "values": VALUES},
        "diagnoses": {"codes": ["DIAGNOSIS//*"]},
    },
    "train_from": 2010,
    "train_until": 2011,
    "refits": 1,
}


def measure(options: Options) -> Result:
    # Fewer stays than a tenth have too few cases of sepsis to train on.
    sizes = STAYS_A_YEAR // 10, STAYS_A_YEAR // (8 if options.quick else 1)
    (tenth, small_row, _), (full, large_row, home) = (
        run(options.folder / str(stays), stays) for stays in sizes
    )
    shapley = pd.read_csv(home / "results/death/attribution/shapley.csv")
    decay = shapley.query("level == 'group' and quantity == 'decay'").set_index("name").estimate
    if decay.idxmax() != "diagnoses":
        raise Failure(f"The diagnoses were switched, but the study blames {decay.idxmax()}.")
    slowdown = full.seconds / tenth.seconds
    planning, singly = (plan_many_groups(options.folder, each).seconds for each in (16, 1))
    targets = [
        Target(
            "100 million events to the report",
            f"No job above {MOST_MB:,} MB",
            f"{full.peak_mb:,.0f} MB",
            full.peak_mb <= MOST_MB,
        ),
        Target(
            "The same against a tenth of it",
            f"At most {MOST_SLOWDOWN}x the time",
            f"{figure(slowdown)}x",
            slowdown <= MOST_SLOWDOWN,
        ),
        Target(
            f"Planning {MOST_GROUPS} groups",
            f"Under {MOST_PLANNING_SECONDS} s",
            f"{figure(planning)} s; {figure(singly)} s with a job for each subset",
            planning < MOST_PLANNING_SECONDS,
        ),
    ]
    rows = [{"": key, "A tenth": small_row[key], "Full size": large_row[key]} for key in large_row]
    return Result(rows, targets)


def hospital_data(meds: Path) -> dict:
    concepts = {name: codes for name, codes in CONCEPTS.items() if name != "gcs_total"}
    return {"format": "meds", "path": str(meds), "concepts": concepts}


def run(meds: Path, stays_a_year: int) -> tuple[Timing, Row, Path]:
    switch = {"name": "coding_switch", "at": "2015-10-01"}
    simulate(Hospital(stays_per_year=stays_a_year, drift=[switch]), meds)
    home = new_study(STUDY | {"data": hospital_data(meds) | {"shards": 2}}, meds.parent)
    timing = snakemake(home)
    counted = {
        "Events": meds / "data",
        "Stays": home / "results/death/cohort.parquet",
        "Hourly samples": home / "results/sepsis/cohort.parquet",
    }
    row = {key: f"{pyarrow.dataset.dataset(path).count_rows():,}" for key, path in counted.items()}
    row |= costs(timing)
    for stage, logs in STAGES.items():
        start, work, peak_mb = total(usages(home, logs))
        row[f"`{stage}`: CPU seconds, peak MB"] = f"{figure(start + work)}, {peak_mb:,.0f}"
    return timing, row, home


def plan_many_groups(folder: Path, subsets_per_job: int) -> Timing:
    groups = {f"group{n}": {"codes": [f"DIAGNOSIS//*{n}"]} for n in range(MOST_GROUPS)}
    tasks = {"death": {"outcome": "death"}}
    study = {"data": {"format": "simulated"}, "tasks": tasks, "groups": groups}
    study["analyses"] = {"attribution": {"subsets_per_job": subsets_per_job}}
    return snakemake(new_study(study, folder), "--dry-run")
