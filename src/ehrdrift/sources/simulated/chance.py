"""Random streams, and the few draws that the whole hospital shares."""

import hashlib

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import Flags, Floats, Ints


def stream(*names: object) -> Generator:
    """A generator of its own for each purpose, so that adding one purpose disturbs no other."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def happens(chance: Floats, rng: Generator) -> Flags:
    return rng.random(chance.shape) < chance


def poisson_rows(expected: Floats, rng: Generator) -> Ints:
    """Each row's index, repeated a Poisson number of times."""
    return np.repeat(np.arange(len(expected)), rng.poisson(expected))
