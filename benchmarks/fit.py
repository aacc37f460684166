"""Attribution's fit stage on NHAMCS: beside the script's, and on two cores against one."""

from attribution import (
    ONLY_ATTRIBUTION,
    at_equal_auroc,
    auroc_cells,
    require_same_auroc,
    subset_aurocs,
)
from contest import new_study, run_peer, snakemake
from harness import Options, Result, Run, costs, medians, require_close, speed_up
from table_studies import nhamcs_study, peer_job
from timing import Timing


def measure(options: Options) -> Result:
    if not options.nhamcs:
        return Result([])
    study = nhamcs_study(options) | ONLY_ATTRIBUTION | {"bootstraps": 100}
    home = new_study(study, options.folder)
    snakemake(home, "--until", "features")
    coalitions = list(range(1, 2 ** len(study["groups"])))
    job = peer_job(study) | {"recipe": "script", "coalitions": coalitions, "bootstraps": 0}

    def fit(cores: int) -> Run:
        timing = snakemake(home, "--until", "fit", "--forcerun", "fit", cores=cores)
        snakemake(home, "--until", "summarise_attribution")
        return timing, subset_aurocs(home / "results/admitted", study)

    def script() -> Run:
        whole, found = run_peer("attribution", job, options.folder)
        return Timing(*found["fit_stage"], whole.peak_mb), found["auroc"]

    (two, auroc), (one, same), (peer, theirs) = medians(
        options, lambda: fit(2), lambda: fit(1), script
    )
    require_close("AUROC on one core and on two", abs(auroc - same).max(), 0)
    rows = [
        {"Tool": "ehrdrift", "Cores": "2"} | costs(two, two) | auroc_cells(auroc),
        {"Tool": "ehrdrift", "Cores": "1"} | costs(one, two) | auroc_cells(same),
        {"Tool": "script", "Cores": "2"} | costs(peer, two) | auroc_cells(theirs),
    ]
    require_same_auroc(auroc, theirs)
    targets = [
        at_equal_auroc("The fit stage on NHAMCS", peer.seconds / two.seconds, auroc, theirs),
        speed_up("The fit stage on two cores", 1.8, "one core", one.seconds / two.seconds),
    ]
    return Result(rows, targets, ["lightgbm", "scikit-learn"])
