"""The default policies' back-test over 12 periods, beside a loop that refits for each."""

import pandas as pd

from contest import run_peer, run_study
from harness import Options, Result, Row, costs, medians, require_close
from table_studies import peer_job, studies

# Not `triggered`, whose updates fall in other periods when the models differ by chance.
COMPARED = ("never", "cumulative", "sliding")
AUROC_AGREEMENT = 0.025


def measure(options: Options) -> Result:
    rows = [
        {"Data": "" if place else name} | row
        for name, study in studies(options)
        for place, row in enumerate(compare(study, options))
    ]
    return Result(rows, peers=["lightgbm", "scors"])


def compare(study: dict, options: Options) -> list[Row]:
    halves = len(study["data"]["time"]) > 1
    study = study | {
        "periods": "half" if halves else "year",
        "reference": "held_out",
        "metrics": ["auroc", "oe"],
        "analyses": {"retraining": {}},
    }
    job = peer_job(study) | {"training_periods": 1 + halves}
    (ours, tables), (loop, found) = medians(
        options,
        lambda: run_study(study, options.folder),
        lambda: run_peer("retraining", job, options.folder),
    )
    steps = pd.read_csv(tables / "retraining/steps.csv").query("metric == 'auroc'")
    own = steps.groupby("policy").estimate.mean()
    theirs = {policy: found[policy]["auroc"] for policy in COMPARED}
    most = AUROC_AGREEMENT * (2 if options.quick else 1)  # three groups give weak, unsteady models
    for policy, auroc in theirs.items():
        require_close(f"Mean AUROC of `{policy}`", abs(own[policy] - auroc), most)
    heading = "Mean AUROC: " + ", ".join(f"`{policy}`" for policy in COMPARED)
    return [
        {"Tool": tool, **costs(timing, ours), heading: ", ".join(f"{by[p]:.3f}" for p in COMPARED)}
        for tool, timing, by in (("ehrdrift", ours, own), ("loop", loop, theirs))
    ]
