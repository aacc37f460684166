"""The same attribution by the tools that a user could assemble. Runs in the peers' environment.

    python attribution.py job.json

`script` is the quickest such script: LightGBM at its defaults with early stopping, features
encoded once, only the two periods predicted, a process a core, `scors` and `shapiq`. `paper` is the
paper's recipe: 1,000 trees at rate 0.01 with patience 100, and a scikit-learn bootstrap.
"""

import json
import os
import time
from multiprocessing import get_context

from common import JOB, encode, fast_auroc, read_table, resample_counts, trained

# isort: split
import numpy as np
from scipy import sparse
from shapiq import ExactComputer
from sklearn.metrics import roc_auc_score

RECIPES = {
    "script": ({"num_iterations": 100}, 10),
    "paper": ({"num_iterations": 1000, "learning_rate": 0.01, "num_leaves": 32}, 100),
}


def split(table):
    """Row numbers to train, stop and test on. The reference is a year, or a fifth of training."""
    year = table[JOB["time"][0]].to_numpy()
    first = np.random.default_rng(JOB["seed"]).permutation(np.flatnonzero(year == year.min()))
    if JOB["reference"] == "first_period":
        reference = np.flatnonzero(year == year.min() + 1)
    else:
        reference, first = np.split(first, [len(first) // 5])
    validation, training = np.split(first, [int(0.15 * len(first))])
    return training, validation, reference, np.flatnonzero(year == year.max())


def plain_auroc(labels, scores, counts):
    resamples = (np.repeat(np.arange(len(labels)), row.astype(int)) for row in counts)
    return [roc_auc_score(labels[rows], scores[rows]) for rows in resamples]


def worth(coalition):
    """AUROC in the reference and in the last year, for the data and then each replicate."""
    chosen = [block for bit, block in enumerate(BLOCKS) if coalition >> bit & 1]
    training, validation, *tests = (sparse.hstack(p, "csr") for p in zip(*chosen, strict=True))
    booster = trained(training, validation, LABELS, *RECIPES[JOB["recipe"]])
    auroc = fast_auroc if JOB["recipe"] == "script" else plain_auroc
    return [
        auroc(labels, booster.predict(features, raw_score=True, num_threads=1), counts)
        for features, labels, counts in zip(tests, LABELS[2:], COUNTS, strict=True)
    ]


def shapley(games):
    players = len(BLOCKS)
    bits = 2 ** np.arange(players)
    for game in games:
        exact = ExactComputer(n_players=players, game=lambda rows, game=game: game[rows @ bits])
        values = exact(index="SV", order=1)
        yield [values[(player,)] for player in range(players)]


table = read_table()
read, cpu_read = time.perf_counter(), sum(os.times()[:4])
parts = split(table)
encoders = (encode(table, group, np.concatenate(parts[:2])) for group in JOB["groups"].values())
BLOCKS = [list(map(encoder, parts)) for encoder in encoders]
LABELS = [table[JOB["label"]].to_numpy()[rows] == 1 for rows in parts]
COUNTS = [resample_counts(len(rows), np.random.default_rng(len(rows))) for rows in parts[2:]]

started = time.perf_counter()
with get_context("fork").Pool(JOB["cores"]) as pool:
    found = np.array(pool.map(worth, JOB["coalitions"], chunksize=1))
result = {"subset_seconds": time.perf_counter() - started, "auroc": found[:, :, 0].tolist()}
result["fit_stage"] = time.perf_counter() - read, sum(os.times()[:4]) - cpu_read
if JOB["bootstraps"] and len(found) == 2 ** len(BLOCKS) - 1:
    found = np.concatenate([np.full_like(found[:1], 0.5), found])
    for name, games in {"initial": found[:, 0], "decay": found[:, 0] - found[:, 1]}.items():
        values = np.array(list(shapley(games.T)))
        result[name] = values[0].tolist()
        result[f"{name}_interval"] = np.quantile(values[1:], [0.025, 0.975], axis=0).tolist()
print(json.dumps(result))
