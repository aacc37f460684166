"""Windowed features at each prediction time, beside MEDS-Tab and one hand-written DuckDB query."""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from contest import jobs_alone, new_study, peer_programs, run_peer, run_study, snakemake
from ehrdrift.features.block import Block
from harness import CORES, Options, Result, Row, Run, Target, costs, figure, medians, speed_up
from mortality import TWENTY_MILLION_EVENTS, mortality_study
from timing import Failure, Timing, timed

WINDOWS = {"0..1d": (0, 1), "1d..30d": (1, 30), "30d..all": (30, None)}  # days back
STATISTICS = ("min", "max")
GROUP = {
    "codes": "*",
    "windows": ["1d", "30d", "all"],
    "values": list(STATISTICS),
    "occurrences": "count",
}
OURS, ALONE, QUERY, MEDS_TAB = "ehrdrift", "its jobs alone", "one query", "MEDS-Tab"


def measure(options: Options) -> Result:
    sizes = (20, 100) if options.quick else (660, TWENTY_MILLION_EVENTS)
    few, small = compare(options, sizes[0], with_meds_tab=True)
    many, large = compare(options, sizes[1], with_meds_tab=False)
    faster = [small[MEDS_TAB].seconds / small[tool].seconds for tool in (OURS, ALONE)]
    slower = [large[tool].seconds / large[QUERY].seconds for tool in (OURS, ALONE)]
    targets = [
        speed_up("Windowed features from 2 million events", 100, MEDS_TAB, faster[0])._replace(
            measured="{}x; its jobs alone, {}x".format(*map(figure, faster))
        ),
        Target(
            "Windowed features from 20 million events",
            "At most 2x the time of one DuckDB query",
            "{}x; its jobs alone, {}x".format(*map(figure, slower)),
            slower[0] <= 2,
        ),
    ]
    return Result(few + many, targets, ["meds-tab", "polars", "duckdb"])


def compare(
    options: Options, stays: int, with_meds_tab: bool
) -> tuple[list[Row], dict[str, Timing]]:
    meds = options.folder / str(stays)
    study, events = mortality_study(meds, stays)
    study |= {"groups": {"everything": GROUP}}
    home = new_study(study, options.folder)
    snakemake(home, "--until", "cohort")
    samples = write_labels(home, meds)
    job = query_job(meds)
    contestants = {
        OURS: lambda: (snakemake(home, "--until", "features", "--forcerun", "features"), None),
        ALONE: lambda: (jobs_alone(home, "features"), None),
        "ehrdrift from raw MEDS": lambda: run_study(study, options.folder, "--until", "features"),
        QUERY: lambda: run_peer("features", job, options.folder),
    } | ({MEDS_TAB: lambda: run_meds_tab(meds)} if with_meds_tab else {})
    runs = medians(options, *contestants.values())
    timings = {tool: timing for tool, (timing, _) in zip(contestants, runs, strict=True)}
    theirs = pd.read_parquet(job["destination"])
    block = stored_block(home, samples)
    for window in WINDOWS:
        require_same_cells(block, theirs, window)
    size = {"Events": f"{events:,}", "Samples": f"{samples:,}"}
    rows = [
        (size if tool == OURS else {}) | {"Tool": tool} | costs(timing, timings[OURS])
        for tool, timing in timings.items()
    ]
    return rows, timings


def query_job(meds: Path) -> dict:
    return {
        "events": f"{meds}/data/*.parquet",
        "labels": f"{meds}/labels/data/*.parquet",
        "windows": WINDOWS,
        "destination": f"{meds}/features.parquet",
    }


def stored_block(home: Path, samples: int) -> Block:
    shards = sorted(home.glob("results/_steps/features/*/*/*/*.pickle"))
    return Block.from_shards(shards, np.zeros(samples, np.uint64))


def write_labels(home: Path, meds: Path) -> int:
    """Our samples, in a file for each file of events, as MEDS-Tab needs. Returns their number."""
    cohort = pd.read_parquet(home / "results/mortality/cohort.parquet")
    labels = pd.DataFrame(
        {
            "subject_id": cohort.subject_id.astype("int64"),
            "prediction_time": cohort.prediction_time,
            "boolean_value": cohort.label.fillna(0) == 1,
            "sample": np.arange(len(cohort)),
        }
    ).sort_values(["subject_id", "prediction_time"])
    (meds / "labels/data").mkdir(parents=True)
    for file in meds.glob("data/*.parquet"):
        own = labels.subject_id.isin(pd.read_parquet(file, columns=["subject_id"]).subject_id)
        labels[own].to_parquet(meds / "labels/data" / file.name, index=False)
    return len(labels)


def run_meds_tab(meds: Path) -> Run:
    folder, programs = Path(mkdtemp(dir=meds.parent)), peer_programs("meds-tab")
    paths = [f"input_dir={meds}/data", f"output_dir={folder}"]
    windows = ",".join(f"{days}d" if days else "full" for _, days in WINDOWS.values())
    aggregates = ["code/count", *(f"value/{name}" for name in STATISTICS)]
    tabularize = [
        *(programs / "meds-tab-tabularize-time-series", "--multirun", "hydra/launcher=joblib"),
        *(f"worker=range(0,{CORES})", *paths, f"input_label_dir={meds}/labels"),
        "tabularization.min_code_inclusion_count=1",
        f"tabularization.window_sizes=[{windows}]",
        f"tabularization.aggs=[{','.join(aggregates)}]",
    ]
    stages = [timed([programs / "meds-tab-describe", *paths], folder), timed(tabularize, folder)]
    expected = len(list(meds.glob("data/*.parquet"))) * len(WINDOWS) * len(aggregates)
    if (written := len(list(folder.rglob("*.npz")))) != expected:
        raise Failure(f"MEDS-Tab wrote {written} matrices of {expected}.")
    seconds, cpu_seconds = sum(s.seconds for s in stages), sum(s.cpu_seconds for s in stages)
    return Timing(seconds, cpu_seconds, max(stage.peak_mb for stage in stages)), None


def require_same_cells(block: Block, theirs: pd.DataFrame, window: str) -> None:
    """Every cell of every timed code, exactly. Ours also holds age and sex."""
    for name in ("count", *STATISTICS):
        own = {
            column.feature: place
            for place, column in enumerate(block.columns)
            if column.detail == (window if name == "count" else f"{name} {window}")
        }
        cells = block.matrix[:, list(own.values())].sorted_indices().tocoo()
        values = theirs[f"{window}_{name}"]
        kept = theirs[values > 0 if name == "count" else values.notna()]
        column = pd.Index(list(own)).get_indexer(kept.code)
        order = np.lexsort((column, kept["sample"]))
        expected = (kept["sample"], column, kept[values.name])
        pairs = zip((cells.row, cells.col, cells.data), expected, strict=True)
        if not all(np.array_equal(ours, np.asarray(other)[order]) for ours, other in pairs):
            raise Failure(
                f"The answers disagree on `{values.name}`, of which ehrdrift has {cells.nnz:,} "
                f"cells and the query {len(kept):,}."
            )
