"""AUROC and average precision of many models over shared resamples, by `scors` at its fastest."""

import json
import time

from common import JOB

# isort: split
import numpy as np
from scors import Order, scors

DESCENDING = Order.DESCENDING
BLOCK = 8  # replicates, which stay in the cache


def resamples(rows, rng):
    counts = np.empty((JOB["bootstraps"], rows), dtype=np.uint8)
    for own in counts:
        own[:] = np.bincount(rng.integers(rows, size=rows), minlength=rows)
    return counts


def replicates(labels, scores, counts):
    """The quickest form found: one sort, the typed functions, and doubles gathered as bytes."""
    order = np.argsort(-scores)
    labels, scores, found = labels[order], scores[order].astype(np.float64), []
    for first in range(0, len(counts), BLOCK):
        for weights in counts[first : first + BLOCK].take(order, 1, mode="clip").astype(np.float64):
            y, s, w = labels, scores, weights
            while not w[0]:  # average precision is NaN if the top row has no weight
                y, s, w = y[1:], s[1:], w[1:]
            auroc = scors.roc_auc_bool_f64(y, s, weights=w, order=DESCENDING)
            found.append(
                (auroc, scors.average_precision_bool_f64(y, s, weights=w, order=DESCENDING))
            )
    return found


labels, models, shared = map(np.load(JOB["path"]).get, ("labels", "scores", "weights"))
checked = [replicates(labels, scores, shared) for scores in models]  # which also warms it

started, cpu_started = time.perf_counter(), time.process_time()
counts = resamples(len(labels), np.random.default_rng(JOB["seed"]))
found = [replicates(labels, scores, counts) for scores in models]
costs = time.perf_counter() - started, time.process_time() - cpu_started
print(json.dumps({"costs": costs, "checked": checked}))
