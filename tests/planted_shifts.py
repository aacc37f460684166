"""Tables on which a shift-robust algorithm should beat pooled ERM, and what `adaptation` finds.

python tests/planted_shifts.py    # how often each gain is shown, over 5 seeds

Each has one year to a period, and the last is the target. `steady` predicts the label alike in all
of them, so the way to win is to rely less on `fragile`, or as the latest source period does.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from studies import run_study, table_study

FRESH_SEEDS = range(101, 106)
# Small, for speed. ERM has the same network, and as many steps.
NETWORK = {"width": 16, "dropout": 0.25, "batch_size": 128, "epochs": 3, "learning_rate": 0.005}
# An adversary learns at a fixed, low rate. It needs more steps, and a network it can keep up with.
LONGER = NETWORK | {"epochs": 5, "patience": 2}
SLOWER = LONGER | {"learning_rate": 0.002}


def routine_test(seed):
    """A shortcut that varies between periods, and so does how common it is.

    A test is ordered for 40% of the sick and few others. Then it becomes routine, and is skipped
    for some of the sick, and in the target for nearly all of them. A network that reads it gives
    the period away, which is what CORAL, MMD and the adversary penalise.
    """
    rng, table, period = _patients(seed, rows=(8000, 4000, 8000))
    well_and_sick = np.array([(0.02, 0.4), (0.9, 0.6), (0.9, 0.05)])
    return table.assign(fragile=rng.binomial(1, well_and_sick[period, table.y]))


def reversing_shortcut(seed):
    """A shortcut that varies between periods, as the colour does in Coloured MNIST.

    A flag agrees with the label for 90% of a large period, 30% of a smaller one, and 10% of the
    target. Pooled, it looks useful. But no weight on it suits both sources, which IRM penalises.
    """
    rng, table, period = _patients(seed, rows=(8000, 3000, 4000))
    agrees = rng.random(len(table)) < np.array([0.9, 0.3, 0.1])[period]
    return table.assign(fragile=np.where(agrees, table.y, 1 - table.y))


def small_hard_period(seed):
    """A measurement is much higher in the sick, until a small period in which it is a little lower.

    The target is like that period. ERM all but ignores its few rows, so they have the highest
    loss, and GroupDRO gives them the weight.
    """
    rng, table, period = _patients(seed, rows=(8000, 1000, 4000))
    gap = np.array([2, -1, -1])[period]
    return table.assign(fragile=rng.normal(gap * (table.y - 0.3)).round(3))


def shifted_nuisance(seed):
    """A measurement is a little higher in the sick, until the target makes it noise on a new scale.

    Nothing in the source warns of that. The target's unlabelled rows do, and the simplest way to
    make them look like the source's is to ignore the measurement.
    """
    rng, table, period = _patients(seed, rows=(5000, 4000), weight=1.5)
    before, after = rng.normal(table.y), rng.normal(-5, 4, len(table))
    return table.assign(fragile=np.where(period == 0, before, after).round(3))


def _patients(seed, rows, weight=2):
    rng, period = np.random.default_rng(seed), np.repeat(range(len(rows)), rows)
    steady, noise = rng.normal(size=(2, len(period))).round(3)
    label = rng.binomial(1, expit(weight * (steady - 1)))
    columns = {"day": 2015 + period, "y": label, "steady": steady, "noise": noise}
    return rng, pd.DataFrame({"patient": range(len(period))} | columns), period


class Problem(NamedTuple):
    table: Callable[[int], pd.DataFrame]
    setting: str
    penalties: dict[str, float | None]
    """By algorithm. None leaves the choice to the analysis, among its default penalties."""
    network: dict[str, float] = NETWORK

    @property
    def name(self):
        return self.table.__name__.replace("_", " ")


# Ignoring the nuisance costs accuracy in the source, so validation rows there cannot reward it.
NUISANCE = Problem(
    shifted_nuisance, "adaptation", {"coral": 0.1, "mmd": 1, "adversarial": 1}, SLOWER
)
PROBLEMS = (
    Problem(small_hard_period, "generalisation", {"group_dro": None}),
    Problem(reversing_shortcut, "generalisation", {"irm": None}),
    Problem(routine_test, "generalisation", dict.fromkeys(["coral", "mmd", "adversarial"]), LONGER),
    NUISANCE,
)


def run_problem(folder, problem, seed):
    settings = {
        "network": {"params": problem.network},
        "generalisation": [],
        "adaptation": [],
        "unlabelled": 500,
        "metrics": ["auroc"],
    } | {problem.setting: problem.penalties}
    study = table_study(folder, problem.table(seed), analyses={"adaptation": settings}, seed=seed)
    return run_study(folder, skip=("figures",), **study)


def gains(run):
    """Each algorithm's gain in AUROC over pooled ERM in the target, and the penalty behind it."""
    chosen = run.table("adaptation/sweep").query("chosen and algorithm != 'erm'")
    return run.table("adaptation/comparison").merge(chosen[["algorithm", "penalty"]])


def _markdown_rows(problem):
    with TemporaryDirectory() as folder:
        found = pd.concat(gains(run_problem(Path(folder), problem, seed)) for seed in FRESH_SEEDS)
    for algorithm, own in found.groupby("algorithm", sort=False):
        how = "fixed at" if problem.penalties[algorithm] else "chose"
        penalties = " or ".join(f"{penalty:g}" for penalty in sorted(set(own.penalty)))
        yield (
            f"| {problem.name} | {problem.setting} | {algorithm} | {how} {penalties} "
            f"| {own.estimate.mean():+.3f} | {(own.joint_lower > 0).sum()} of {len(own)} |"
        )


if __name__ == "__main__":
    print("| Problem | Setting | Algorithm | Penalty | Mean AUROC gain | Gain shown |")
    print("|---|---|---|---|---|---|")
    for problem in (*PROBLEMS, NUISANCE._replace(penalties=dict.fromkeys(NUISANCE.penalties))):
        print(*_markdown_rows(problem), sep="\n", flush=True)
