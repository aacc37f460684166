"""Each source, outcome, kind of feature, model, analysis and metric, on small and large inputs."""

import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import duckdb
import numpy as np

from contest import new_study, snakemake
from ehrdrift.analyses.adaptation.plan import NETWORK
from ehrdrift.analyses.measuring import measure as measure_metrics
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.cohorts.periods import Period
from ehrdrift.registry import ANALYSES, METRICS, MODELS, OUTCOMES
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.analyses import Evaluation
from ehrdrift.study.simulation import Hospital
from harness import SEED, Options, Result, figure
from job_logs import Usage, total, usages
from scale import hospital_data
from shaped_copies import WRITERS

Costs = Iterator[tuple[str, Usage]]

LABS = {"codes": ["LAB//*"], "window": "14d"}
GROUPS = {
    "static": {"codes": ["MEDS_BIRTH", "GENDER//*"]},
    "counts": {"codes": ["DIAGNOSIS//*", "MEDICATION//*"]},
    "intervals": {"codes": ["LAB_ORDER//*"], "windows": ["1d", "30d", "all"]},
    "statistics": LABS | {"values": ["min", "max", "first", "last", "mean", "sd", "slope"]},
    "medians": LABS | {"values": ["median", "iqr"]},
    "sequences": {"codes": ["VITAL//*"], "window": "24h", "step": "2h", "values": ["mean"]},
}
FLAT = ["static", "counts", "statistics"]
OUTCOME_KEYS = {
    "codes": {"outcome": {"codes": ["CULTURE//*"]}, "within": "48h"},
    "readmission": {"at": "discharge", "within": "30d"},
    "ventilation": {"stay": "icu", "within": "24h"},
}
LONG_STAY = {"stay": {"outcome": "long_stay", "at": "24h"}}


def measure(options: Options) -> Result:
    sizes = {"Small": (600, 2_000), "Large": (6_000, 100_000)}
    found: dict[str, dict[str, Usage]] = {}
    notes = []
    for size, (stays, rows) in list(sizes.items())[: 1 if options.quick else 2]:
        meds = options.folder / size / "meds"
        simulate(Hospital(end=2013, stays_per_year=stays), meds)
        events = duckdb.sql(f"SELECT count(*) FROM '{meds}/data/*.parquet'").fetchall()[0][0]
        notes.append(f"{size} is {events:,} events, and about {4 * stays:,} stays that count.")
        stages = (sources(meds), outcomes(meds), models(meds), analyses(meds), metrics(rows))
        for part, usage in (pair for stage in stages for pair in stage):
            found.setdefault(part, {})[size] = usage
    table = []
    for part, by_size in found.items():
        last = list(by_size.values())[-1]
        row = {"Part": part, "Start": figure(last.start) if last.start else ""}
        row |= {size: figure(usage.work) for size, usage in by_size.items()}
        table.append(row | {"Peak MB": f"{last.peak_mb:,.0f}" if last.peak_mb else ""})
    return Result(table, note=" ".join(["All times are CPU seconds.", *notes]))


def run(meds: Path, *arguments: str, **study: object) -> Path:
    defaults = {"data": hospital_data(meds), "tasks": LONG_STAY, "groups": {}, "analyses": {}}
    home = new_study(defaults | {"train_from": 2010, "train_until": 2011} | study, meds.parent)
    snakemake(home, *arguments)
    return home


def sources(meds: Path) -> Costs:
    flat = meds.with_name("events.csv")
    columns = "subject_id, time, code, numeric_value"
    duckdb.sql(f"COPY (SELECT {columns} FROM '{meds}/data/*.parquet') TO '{flat}'")
    named = {"path": str(flat), "subject": "subject_id", "time": "time"}
    formats = {"meds": {"path": str(meds)}}
    formats["events"] = named | {"code": "code", "value": "numeric_value"}
    for shape, write in WRITERS.items():
        write(meds, meds.with_name(shape))
        formats[shape] = {"path": str(meds.with_name(shape))}
    for name, data in formats.items():
        dates = {"train_from": None, "train_until": None}
        home = run(meds, "--until", "events", data={"format": name} | data, **dates)
        yield f"Source `{name}`", total(usages(home, "events"))
    table, tasks = {"format": "table"} | named, {"any": {"label": "code"}}
    home = run(meds, "--until", "table", data=table, tasks=tasks)
    yield "Source `table`, on those rows", total(usages(home, "table"))


def outcomes(meds: Path) -> Costs:
    tasks = {name: {"outcome": name} | OUTCOME_KEYS.get(name, {}) for name in OUTCOMES}
    home = run(meds, "--until", "cohort", tasks=tasks)
    for name in tasks:
        yield f"Outcome `{name}`", total(usages(home, f"cohort/{name}"))


def models(meds: Path) -> Costs:
    chosen = {name: {"groups": FLAT} for name in MODELS if name != "scores"}
    for name in ("gru", "cnn", "atcn", "atrn"):
        chosen[name] = {"groups": ["static", "sequences"]}
    chosen["everything"] = {"type": "logistic", "params": {"max_iter": 1}}  # so that all are built
    study = {"groups": GROUPS, "models": chosen, "analyses": ["decay"], "refits": 1}
    home = run(meds, "--until", "fit", **study)
    for name in GROUPS:
        yield f"Features: {name}", total(usages(home, f"features/stay/groups.{name}"))
    for name in filter(MODELS.__contains__, chosen):
        yield f"Model `{name}`, one fit", total(usages(home, f"fit/stay/{name}"))


def analyses(meds: Path) -> Costs:
    batches = {
        "decay": "lightgbm/baseline",
        "attribution": "lightgbm/subsets-*",
        "diagnosis": "lightgbm/diagnosis",
        "retraining": "lightgbm/refits-*",
        "importance": "lightgbm/contributions",
        "adaptation": NETWORK,
    }
    chosen = {name: {} for name in batches}
    chosen["adaptation"] = {"draws": 1, "seeds": 3, "unlabelled": [100]}
    chosen["adaptation"] |= {"generalisation": {"irm": [1]}, "adaptation": {"coral": [1]}}
    home = run(meds, groups={name: GROUPS[name] for name in FLAT}, analyses=chosen)
    for name in ANALYSES:
        logs = [f"summarise_{name}", f"figures/stay/{name}", f"fit/stay/{batches.get(name)}"]
        yield f"Analysis `{name}`", total([job for log in logs for job in usages(home, log)])
    yield "The report", total(usages(home, "report"))


def metrics(rows: int) -> Costs:
    """Ten samples a stay, of which a tenth are cases."""
    rng, stay = np.random.default_rng(SEED), np.arange(rows) // 10 * 10
    label = (rng.random(rows) < 0.1)[stay].astype(np.float32)
    patient = rng.integers(2**63, size=rows, dtype=np.uint64)[stay]
    cohort = Cohort(
        key="metrics",
        periods=(Period("2020", date(2020, 1, 1), date(2021, 1, 1), True, True),),
        shifted=False,
        period=np.zeros(rows, dtype=np.int32),
        label=label,
        stay_label=label,
        lead=np.where(label == 1, 10 - np.arange(rows) % 10, np.nan).astype(np.float32),
        known_at=np.zeros(rows, dtype="datetime64[us]"),
        patient=patient,
        stay=stay,
        unit=patient,
        chance=rng.random(rows, dtype=np.float32),
        set_aside=np.zeros(rows, dtype=bool),
    )
    every, scores = np.arange(rows), (label + rng.normal(-2.7, 1, rows))[None, None]
    predictions = Predictions(every, scores, "logit", every)
    evaluation = Evaluation(
        metrics=list(METRICS),
        margins={},
        threshold={},
        subgroups=(),
        bootstraps=1000,
        reference="held_out",
    )
    for name in METRICS:
        measure_metrics(cohort, predictions, every[:2000], [name], evaluation)  # compiles it
        started = time.process_time()
        measure_metrics(cohort, predictions, every, [name], evaluation)
        yield f"Metric `{name}`", Usage(0, time.process_time() - started, 0)
