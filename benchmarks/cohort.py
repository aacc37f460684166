"""A cohort from 20 million raw MEDS events, beside ACES."""

from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from contest import jobs_alone, new_study, peer_programs, run_study
from harness import HERE, Options, Result, Run, costs, figure, medians, speed_up
from mortality import TWENTY_MILLION_EVENTS, mortality_study
from timing import Failure, timed

KEY = ["subject_id", "prediction_time"]
# ehrdrift withholds labels for one 99th-percentile stay before the data end, which is less.
LAST_STRETCH = pd.Timedelta(days=60)


def measure(options: Options) -> Result:
    meds = options.folder / "meds"
    study, events = mortality_study(meds, 100 if options.quick else TWENTY_MILLION_EVENTS)

    def alone():
        home = new_study(study, options.folder)
        return jobs_alone(home, "events", "cohort"), home / "results/mortality"

    (ours, tables), (jobs, same), (aces, theirs) = medians(
        options,
        lambda: run_study(study, options.folder, "--until", "cohort"),
        alone,
        lambda: run_aces(meds),
    )
    for folder in (same, tables):
        agreement = compare_labels(pd.read_parquet(folder / "cohort.parquet"), theirs)
    tools = {"ehrdrift": ours, "its jobs alone": jobs, "ACES": aces}
    speed = speed_up("Cohort from 20 million events", 2, "ACES", aces.seconds / ours.seconds)
    target = speed._replace(
        target=f"{speed.target}, in less memory",
        measured=f"{speed.measured}, in {figure(ours.peak_mb / aces.peak_mb)}x the memory",
        met=speed.met and ours.peak_mb < aces.peak_mb,
    )
    rows = [{"Tool": tool} | costs(timing, ours) for tool, timing in tools.items()]
    return Result(rows, [target], ["es-aces", "polars"], f"From {events:,} events. {agreement}")


def run_aces(meds: Path) -> Run:
    folder = Path(mkdtemp(dir=meds.parent))
    shards = ",".join(sorted(file.stem for file in meds.glob("data/*.parquet")))
    command = [
        *(peer_programs("aces") / "aces-cli", "--multirun", f"cohort_dir={folder}"),
        *("cohort_name=mortality", f"config_path={HERE / 'peers/mortality.yaml'}"),
        *("data=sharded", "data.standard=meds", f"data.root={meds}/data", f"data.shard={shards}"),
    ]
    timing = timed(command, folder)
    return timing, pd.concat(map(pd.read_parquet, folder.glob("mortality/*.parquet")))


def compare_labels(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    """Fails unless the only difference is the labels that ehrdrift withholds at the data's end."""
    both = ours.astype({"subject_id": "int64"}).merge(theirs, "outer", KEY, validate="1:1")
    known, given = both.label.notna(), both.boolean_value.notna()
    shared = both[known & given]
    is_late = both.prediction_time > ours.prediction_time.max() - LAST_STRETCH
    faults = {
        "labels differ": (shared.label.astype(bool) != shared.boolean_value.astype(bool)).sum(),
        "samples are labelled only by ehrdrift": (known & ~given).sum(),
        "earlier samples are labelled only by ACES": (given & ~known & ~is_late).sum(),
    }
    if found := [f"{count:,} {fault}" for fault, count in faults.items() if count]:
        raise Failure(f"The answers disagree: {'; '.join(found)}.")
    return (
        f"All {len(shared):,} shared labels are equal, with {int(shared.label.sum()):,} deaths. "
        f"ACES labels {(given & ~known).sum():,} more at the end of the data."
    )
