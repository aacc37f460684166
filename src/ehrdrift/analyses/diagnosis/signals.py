"""Turns every feature into scores in [0, 1], whose means can be compared between periods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from ehrdrift.analyses.diagnosis.sample import Sample, is_category
from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Index
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.running import Running
from ehrdrift.stats.shifts import Tally, tally


class Signal(NamedTuple):
    feature: int
    aspect: Literal["presence", "category", "level", "spread"]
    columns: list[int]

    @property
    def is_share(self) -> bool:
        """A share of all rows. The others are means over the rows that have a value."""
        return self.aspect in ("presence", "category")


Scored = tuple[Signal, Index, Floats]


@dataclass(frozen=True, eq=False)
class Signals:
    sample: Sample
    each: list[Signal]
    """Those of `shares`, and then those of `ranks`."""
    shares: csr_matrix
    ranks: csr_matrix
    recorded: csr_matrix

    @classmethod
    def of(cls, sample: Sample) -> Self:
        shares, ranks = list(_shares(sample)), list(_ranks(sample))
        ranked = _matrix(ranks, len(sample.rows))
        recorded = ranked.copy()
        recorded.data[:] = 1
        ranked.eliminate_zeros()
        each = [signal for signal, *_ in (*shares, *ranks)]
        return cls(sample, each, _matrix(shares, len(sample.rows)), ranked, recorded)

    def tally(self, member: Index, sets: int) -> Tally:
        parts = (
            tally(self.shares, None, self.sample.unit, member, sets),
            tally(self.ranks, self.recorded, self.sample.unit, member, sets),
        )
        return Tally(*map(np.hstack, zip(*parts, strict=True)))

    def scores(self, signal: Signal) -> tuple[Index, Floats]:
        """The rows that count for one signal, and their scores."""
        if signal.is_share:
            held = self.sample.holds(signal.columns)
            return np.arange(len(held)), held.astype(np.float64)
        rows, ranks = _ranked(self.sample, signal.columns[0])
        return rows, ranks if signal.aspect == "level" else np.abs(2 * ranks - 1)

    def running(self, signal: Signal) -> tuple[Index, Running]:
        """As `scores`, at a cost that a rare code can bear."""
        if signal.is_share:
            holders = self.sample.holders(signal.columns)
            return self.sample.places, Running.of(holders, np.ones(len(holders)))
        rows, scores = self.scores(signal)
        return rows, Running.of(np.arange(len(rows)), scores)

    def leaning(self, rows: Index, predicted: Floats) -> Floats:
        """Each signal's correlation with a model's scores: a cheap guess at how much it matters."""
        standard = (predicted - predicted.mean()) / (predicted.std() or 1)
        shares, ranks, recorded = self.shares[rows], self.ranks[rows], self.recorded[rows]

        def sums(first: csr_matrix, second: csr_matrix, weights: Floats) -> Floats:
            return np.append(weights @ first, weights @ second)

        ones = np.ones(len(rows))
        count = np.maximum(np.append(np.full(shares.shape[1], len(rows)), ones @ recorded), 1)
        mean = sums(shares, ranks, ones) / count
        product = sums(shares, ranks, standard)
        product[shares.shape[1] :] -= mean[shares.shape[1] :] * (standard @ recorded)
        squares = sums(shares, ranks.power(2), ones) - count * mean**2
        return np.abs(product) / np.sqrt(len(rows) * np.maximum(squares, 1e-6))


def _shares(sample: Sample) -> Iterator[Scored]:
    for index, feature in enumerate(sample.features):
        signals = [Signal(index, "presence", feature.columns)]
        for column in [] if feature.is_code else feature.columns:
            if is_category(sample.columns[column]):
                signals.append(Signal(index, "category", [column]))
        for signal in signals:
            rows = sample.holders(signal.columns)
            if FEWEST_PATIENTS <= len(rows) < len(sample.rows):
                yield signal, rows, np.ones(len(rows))


def _ranks(sample: Sample) -> Iterator[Scored]:
    for index, feature in enumerate(sample.features):
        for column in feature.columns:
            if len(sample.cells(column, sample.training)[0]) < FEWEST_PATIENTS:
                continue
            rows, ranks = _ranked(sample, column)
            if np.ptp(ranks):
                yield Signal(index, "level", [column]), rows, ranks
            if np.ptp(spread := np.abs(2 * ranks - 1)):
                yield Signal(index, "spread", [column]), rows, spread


def _ranked(sample: Sample, column: int) -> tuple[Index, Floats]:
    """Mid-ranks among the training values, stretched so that a 0/1 column stays one."""
    rows, values = sample.cells(column)
    levels, counts = np.unique(sample.cells(column, sample.training)[1], return_counts=True)
    if len(levels) == 1:
        return rows, (values != levels[0]) * 1.0
    middles = np.cumsum(counts) - counts / 2
    return rows, np.interp(values, levels, (middles - middles[0]) / np.ptp(middles))


def _matrix(scored: list[Scored], rows: int) -> csr_matrix:
    if not scored:
        return csr_matrix((rows, 0))
    _, places, values = zip(*scored, strict=True)
    parts = (np.concatenate(values), np.concatenate(places), np.cumsum([0, *map(len, places)]))
    return csc_matrix(parts, shape=(rows, len(scored))).tocsr()
