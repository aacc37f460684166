"""Sequences that are encoded only when a network asks for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.sequences import SequenceEncoder
from ehrdrift.features.stacking import in_runs

MOST_KEPT_CELLS = 16_000_000
"""Larger sequences are encoded anew for each batch."""


@dataclass(frozen=True)
class SequenceRows:
    """Some rows of one group: each step's values, and then the mask of each value."""

    encoder: SequenceEncoder
    block: Block
    rows: Index

    @property
    def steps(self) -> int:
        assert self.block.steps
        return self.block.steps.length

    @property
    def channels(self) -> int:
        return len(self.encoder.channels) + int((self.encoder.kind == "value").sum())

    def take(self, places: Index) -> NDArray[np.float32]:
        if self._cells <= MOST_KEPT_CELLS:
            return self._whole[places]
        return self._encoded(self.rows[places])

    @property
    def _cells(self) -> int:
        return len(self.rows) * self.steps * self.channels

    @cached_property
    def _whole(self) -> NDArray[np.float32]:
        runs = in_runs(self.rows, self.steps * self.channels)
        return np.concatenate([self._encoded(run) for run in runs])

    def _encoded(self, rows: Index) -> NDArray[np.float32]:
        values, mask = self.encoder.transform(self.block, rows)
        return np.concatenate([values, mask[:, :, self.encoder.kind == "value"]], axis=2)


@dataclass(frozen=True)
class Deferred:
    """An encoder that leaves its work until a batch is taken."""

    encoder: SequenceEncoder

    def transform(self, block: Block, rows: Index) -> SequenceRows:
        return SequenceRows(self.encoder, block, rows)
