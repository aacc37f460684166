"""AUROC and average precision of many models over shared resamples, by `scors` at its fastest."""

import json
import time

from common import JOB

# isort: split
import numpy as np
from scors import Order, scors


def resamples(rows, rng):
    counts = np.empty((JOB["bootstraps"], rows), dtype=np.float32)
    for own in counts:
        own[:] = np.bincount(rng.integers(rows, size=rows), minlength=rows)
    return counts


def replicates(labels, scores, counts):
    """Each model is sorted once, and the typed functions skip the wrappers' checks."""
    order = np.argsort(-scores)
    labels, scores, found = labels[order], scores[order], []
    for own in counts:
        weights, top = own.take(order, mode="clip"), 0
        while not weights[top]:  # average precision is NaN if the top row has no weight
            top += 1
        y, s, w = labels[top:], scores[top:], weights[top:]
        found.append(
            (
                scors.roc_auc_bool_f32(y, s, weights=w, order=Order.DESCENDING),
                scors.average_precision_bool_f32(y, s, weights=w, order=Order.DESCENDING),
            )
        )
    return found


labels, models, shared = map(np.load(JOB["path"]).get, ("labels", "scores", "weights"))
checked = [replicates(labels, scores, shared) for scores in models]  # which also warms it

started, cpu_started = time.perf_counter(), time.process_time()
counts = resamples(len(labels), np.random.default_rng(JOB["seed"]))
found = [replicates(labels, scores, counts) for scores in models]
costs = time.perf_counter() - started, time.process_time() - cpu_started
print(json.dumps({"costs": costs, "checked": checked}))
