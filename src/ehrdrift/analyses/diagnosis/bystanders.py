"""Clears the features whose relation changed only because they go with one that did."""

import numpy as np
from scipy.sparse import csr_matrix

from ehrdrift.analyses.diagnosis.screening import screen_relations
from ehrdrift.analyses.diagnosis.signals import Signals

MOST_RELATIONS = 30
OWN_Z = 3.5


def without_bystanders(signals: Signals, suspects: list[int]) -> list[int]:
    """`suspects` come strongest first. Each is retested, less what stronger ones explain."""
    suspects, rows = suspects[:MOST_RELATIONS], len(signals.sample.rows)
    if len(suspects) < 2:
        return suspects
    scores, recorded = np.zeros((2, rows, len(suspects)))
    for place, index in enumerate(suspects):
        own, values = signals.scores(signals.each[index])
        scores[own, place], recorded[own, place] = values - values.mean(), 1
    residuals = np.zeros_like(scores)
    for place in range(1, len(suspects)):
        own = np.flatnonzero(recorded[:, place])
        stronger, values = scores[own, :place], scores[own, place]
        left = values - stronger @ np.linalg.lstsq(stronger, values)[0]
        residuals[own, place] = (left - left.min()) / max(np.ptp(left), 1e-3)
    # Under one feature's name, none of them is taken for a general weakening of the others.
    each = [signals.each[suspects[0]]] * len(suspects)
    adjusted = Signals(
        signals.sample, each, csr_matrix((rows, 0)), csr_matrix(residuals), csr_matrix(recorded)
    )
    z = screen_relations(adjusted, np.ones(len(suspects), dtype=bool)).z
    return [index for place, index in enumerate(suspects) if not place or abs(z[place]) > OWN_Z]
