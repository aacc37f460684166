"""Attribution as a whole `snakemake` process, beside a user's script and the paper's recipe."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contest import run_peer, run_study
from ehrdrift.analyses.attribution.plan import members
from harness import SEED, Options, Result, Row, Target, costs, medians, require_close, speed_up
from table_studies import PAPER, peer_job, studies
from timing import Failure

ONLY_ATTRIBUTION = {"analyses": {"attribution": {}}}
# The tools draw their own splits, so their models differ by chance.
AUROC_AGREEMENT, AUROC_SHORTFALL = 0.025, 0.005


def measure(options: Options) -> Result:
    rows, targets = [], []
    for name, study in studies(options):
        found, target = compare(study | ONLY_ATTRIBUTION, options)
        rows += [{"Data": "" if place else name} | row for place, row in enumerate(found)]
        targets += [target] if name == PAPER else []
    return Result(rows, targets, ["lightgbm", "scors", "shapiq", "scikit-learn"])


def compare(study: dict, options: Options) -> tuple[list[Row], Target]:
    job, everything = peer_job(study), np.arange(1, 2 ** len(study["groups"]))
    sample = np.random.default_rng(SEED).choice(everything, 2 if options.quick else 8, False)

    def peer(recipe, coalitions):
        own = job | {"recipe": recipe, "coalitions": coalitions.tolist()}
        return run_peer("attribution", own, options.folder)

    (ours, tables), (script, found), (paper, sampled) = medians(
        options,
        lambda: run_study(study, options.folder),
        lambda: peer("script", everything),
        lambda: peer("paper", sample),
    )
    auroc = subset_aurocs(tables, study)
    require_same_auroc(auroc, found["auroc"])
    require_same_auroc(auroc[sample - 1], sampled["auroc"])
    require_same_blame(tables, dict(zip(study["groups"], found["decay"], strict=True)))
    unsampled = sampled["subset_seconds"] * (len(everything) / len(sample) - 1)
    scaled = costs(replace(paper, seconds=paper.seconds + unsampled), ours) | {"CPU seconds": ""}
    rows = [
        {"Tool": "ehrdrift"} | costs(ours, ours) | auroc_cells(auroc),
        {"Tool": "script"} | costs(script, ours) | auroc_cells(found["auroc"], auroc),
        {"Tool": "recipe"} | scaled | auroc_cells(sampled["auroc"], auroc[sample - 1]),
    ]
    work = "Attribution at the paper's size, whole process"
    return rows, at_equal_auroc(work, script.seconds / ours.seconds, auroc, found["auroc"])


def subset_aurocs(tables: Path, study: dict) -> np.ndarray:
    """Coalitions, from 1, by the reference and the last year."""
    subsets = pd.read_csv(tables / "attribution/subsets.csv")
    by_period = subsets.pivot(index="groups", columns="period", values="estimate")
    names = ["+".join(members(c, list(study["groups"]))) for c in range(1, len(by_period) + 1)]
    return by_period.loc[names, subsets.period.unique()].to_numpy()


def auroc_cells(auroc: np.ndarray, ours: np.ndarray | None = None) -> Row:
    means = {"Mean AUROC: reference, last year": np.mean(auroc, axis=0)}
    if ours is not None:
        means["ehrdrift's, same subsets"] = ours.mean(axis=0)
    return {heading: "{:.3f}, {:.3f}".format(*pair) for heading, pair in means.items()}


def at_equal_auroc(work: str, ratio: float, ours: np.ndarray, theirs: np.ndarray) -> Target:
    """Speed that was bought with worse models misses the target."""
    target = speed_up(work, 2, "a user's script, at equal AUROC", ratio)
    if (shortfall := np.mean(theirs - ours, axis=0).max()) > AUROC_SHORTFALL:
        return target._replace(measured=f"{target.measured}, AUROC {-shortfall:.3f}", met=False)
    return target


def require_same_auroc(ours: np.ndarray, theirs: np.ndarray) -> None:
    require_close("Mean AUROC", np.abs(np.mean(theirs - ours, axis=0)).max(), AUROC_AGREEMENT)


def require_same_blame(tables: Path, decay: dict[str, float]) -> None:
    shapley = pd.read_csv(tables / "attribution/shapley.csv")
    parts = shapley.query("level == 'group' and quantity == 'decay'").set_index("name").estimate
    if (ours := parts.idxmax()) != (theirs := max(decay, key=decay.get)):
        raise Failure(f"The answers disagree: ehrdrift blames {ours}, and the script {theirs}.")
