"""Runs many simulated studies, and prints how often each thing happened.

The exit status is 1 if a rate's interval lies wholly outside its target.
"""

import argparse
import os
import sys
from collections import defaultdict
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest, t


class Rate(NamedTuple):
    name: str
    least: float = 0
    most: float = 1

    @property
    def target(self):
        if self.least and self.most < 1:
            return f"{100 * self.least:.0f} to {self.most:.0%}"
        return f"at least {self.least:.0%}" if self.least else f"at most {self.most:.0%}"


def main(*scenarios):
    """A scenario takes a folder and a seed. For each Rate it returns a flag, or a list of flags."""
    known = {scenario.__name__: scenario for scenario in scenarios}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(known)}; by default, all")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.studies)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Rate | Target | Seeds | Found | 95% interval |\n|---|--:|--:|--:|--:|")
    missed = []
    with get_context("spawn").Pool(options.cores) as pool:
        for name in options.names or known:
            missed += tabulate(pool.starmap(_in_a_folder, [(known[name], s) for s in seeds], 1))
    if missed:
        sys.exit("\n".join(f"Missed its target: {name}" for name in missed))


def tabulate(results):
    """Prints a row for each rate. Returns the names of those that miss, or were never measured."""
    by_rate, missed = defaultdict(list), []
    for found in results:
        for rate, flags in found.items():
            by_rate[rate] += [np.mean(flags)] if np.size(flags) else []
    for rate, shares in by_rate.items():
        lower, upper = _interval(np.array(shares)) if shares else (np.nan, np.nan)
        cells = f"{np.mean(shares):.1%} | {lower:.1%} to {upper:.1%}" if shares else " | "
        print(f"| {rate.name} | {rate.target} | {len(shares)} | {cells} |", flush=True)
        if not (lower <= rate.most and upper >= rate.least):
            missed.append(rate.name)
    return missed


def _in_a_folder(scenario, seed):
    with TemporaryDirectory() as folder:
        return scenario(folder, seed)


def _interval(shares):
    """Wilson's for one flag a study. Several flags of a study are not independent."""
    if np.isin(shares, (0, 1)).all():
        return binomtest(int(shares.sum()), len(shares)).proportion_ci(method="wilson")
    reach = t.ppf(0.975, len(shares) - 1) * shares.std(ddof=1) / np.sqrt(len(shares))
    return max(shares.mean() - reach, 0), min(shares.mean() + reach, 1)
