"""The same back-test, by a loop that refits for each policy and step. It runs among the peers.

    python retraining.py job.json

It is a careful such loop: a policy refits only when it updates, policies run side by side, each
model predicts only the period that it serves, and the bootstrap is `scors` and a matrix product.
"""

import json
from multiprocessing import get_context

from common import JOB, encode, fast_auroc, read_table, resample_counts, trained

# isort: split
import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit

POLICIES = ("cumulative", "triggered", "sliding", "recalibrate", "never")  # slowest first


def fitted(first, last):
    """A function from rows to log odds, and the fifth of the window that it never saw."""
    window = np.flatnonzero((first <= PERIOD) & (last >= PERIOD))
    held_out, seen = window[DRAW[window] < 0.2], window[DRAW[window] >= 0.2]
    parts = seen[DRAW[seen] >= 0.32], seen[DRAW[seen] < 0.32]
    encoders = [encode(TABLE, group, seen) for group in JOB["groups"].values()]

    def features(rows):
        return sparse.hstack([encoder(rows) for encoder in encoders], "csr")

    labels = [LABELS[rows] for rows in parts]
    booster = trained(*map(features, parts), labels, {"num_iterations": 100}, 10)
    return lambda rows: booster.predict(features(rows), raw_score=True, num_threads=1), held_out


def replicates(rows, scores):
    """AUROC and log O:E, for the data and then each replicate."""
    counts = resample_counts(len(rows), np.random.default_rng(len(rows)))
    ratio = counts @ LABELS[rows].astype(np.float32) / (counts @ expit(scores).astype(np.float32))
    return np.array([fast_auroc(LABELS[rows], scores, counts), np.log(ratio)])


def is_decayed(reference, latest):
    decay = np.array([reference[0] - latest[0], np.abs(latest[1]) - np.abs(reference[1])])
    lower, upper = np.quantile(decay[:, 1:], [0.025, 0.975], axis=1)
    return ((lower > 0) & (upper >= [0.02, np.log(1.2)])).any()


def replay(policy):
    model, held_out = fitted(0, JOB["training_periods"] - 1)
    reference = replicates(held_out, model(held_out)) if policy == "triggered" else None
    found, shift, updates = [], 0.0, 0
    for step in range(JOB["training_periods"], PERIOD.max() + 1):
        due = policy in ("cumulative", "sliding")
        if found and (due or (policy == "triggered" and is_decayed(reference, found[-1]))):
            first = step - JOB["training_periods"] if policy == "sliding" else 0
            model, held_out = fitted(first, step - 1)
            updates += 1
            if policy == "triggered":
                reference = replicates(held_out, model(held_out))
        rows = np.flatnonzero(step == PERIOD)
        scores = model(rows)
        found.append(replicates(rows, scores + shift))
        if policy == "recalibrate":
            updates += len(found) > 1
            shift = brentq(lambda a, s=scores, y=LABELS[rows]: (expit(s + a) - y).sum(), -20, 20)
    return np.array(found), updates


TABLE = read_table()
year, *month = (TABLE[name].to_numpy() for name in JOB["time"])
PERIOD = np.unique(2 * year + (month[0] > 6 if month else 0), return_inverse=True)[1]
LABELS = TABLE[JOB["label"]].to_numpy() == 1
DRAW = np.random.default_rng(JOB["seed"]).random(len(TABLE))

with get_context("fork").Pool(JOB["cores"]) as pool:
    paths = dict(zip(POLICIES, pool.map(replay, POLICIES, chunksize=1), strict=True))
result = {}
for policy, (levels, updates) in paths.items():
    gain = (levels - paths["never"][0])[:, 0].mean(axis=0)
    interval = np.quantile(gain[1:], [0.025, 0.975]).tolist()
    result[policy] = {"auroc": levels[:, 0, 0].mean(), "updates": updates, "interval": interval}
print(json.dumps(result))
