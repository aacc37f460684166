"""Runs many simulated studies, and prints how often each thing happened."""

import argparse
import os
from collections import defaultdict
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import binomtest, t


def main(*scenarios):
    """A scenario takes a folder and a seed. For each rate it returns a flag, or a list of flags."""
    known = {scenario.__name__: scenario for scenario in scenarios}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(known)}; by default, all")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.studies)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Rate | Studies | Found | 95% interval |\n|---|--:|--:|--:|")
    with get_context("spawn").Pool(options.cores) as pool:
        for name in options.names or known:
            by_rate = defaultdict(list)
            for found in pool.starmap(_in_a_folder, [(known[name], seed) for seed in seeds], 1):
                for rate, flags in found.items():
                    by_rate[rate] += [np.mean(flags)] if np.size(flags) else []
            for rate, shares in by_rate.items():
                lower, upper = _interval(np.array(shares))
                cells = f"{np.mean(shares):.1%} | {lower:.1%} to {upper:.1%}"
                print(f"| {rate} | {len(shares)} | {cells} |", flush=True)


def _in_a_folder(scenario, seed):
    with TemporaryDirectory() as folder:
        return scenario(folder, seed)


def _interval(shares):
    """Wilson's for one flag a study. Several flags of a study are not independent."""
    if np.isin(shares, (0, 1)).all():
        return binomtest(int(shares.sum()), len(shares)).proportion_ci(method="wilson")
    reach = t.ppf(0.975, len(shares) - 1) * shares.std(ddof=1) / np.sqrt(len(shares))
    return max(shares.mean() - reach, 0), min(shares.mean() + reach, 1)
