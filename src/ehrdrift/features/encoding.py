"""Turns raw features into sparse model inputs, from statistics of the training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.levels import Levels
from ehrdrift.features.scaling import Scaler
from ehrdrift.features.selection import kept_columns
from ehrdrift.features.sequences import Flattened, SequenceEncoder
from ehrdrift.features.stacking import stack_rows


@dataclass(frozen=True)
class SparseEncoder:
    """The scaled columns, followed by the flags of those that are cut into levels."""

    scaler: Scaler
    levels: Levels
    usable_flags: Index

    @classmethod
    def fit(cls, block: Block, rows: Index, fewest_rows: int, binary_as_flags: bool) -> Self:
        kept = kept_columns(block, rows)
        levels = Levels.fit(block, rows, kept)
        scaled = np.setdiff1d(kept, levels.columns, assume_unique=True)
        runs = block.runs(rows) if len(levels.columns) else ()
        filled = np.sum([levels.transform(run).getnnz(axis=0) for run in runs], axis=0)
        return cls(
            Scaler.fit(block, rows, scaled, fewest_rows, binary_as_flags),
            levels,
            np.flatnonzero(filled >= max(fewest_rows, 1)),
        )

    def transform(self, block: Block, rows: Index) -> csr_matrix:
        return stack_rows(map(self._encoded, block.runs(rows)))

    def _encoded(self, raw: csr_matrix) -> csr_matrix:
        scaled = self.scaler.transform(raw)
        if not len(self.usable_flags):
            return scaled
        flags = self.levels.transform(raw)[:, self.usable_flags]
        return hstack([scaled, flags], format="csr", dtype=np.float32)


def fit_sparse(
    block: Block, rows: Index, fewest_rows: int = 1, binary_as_flags: bool = False
) -> SparseEncoder | Flattened:
    """A model may have no use for columns that are filled in under `fewest_rows`."""
    if block.steps:
        return Flattened(SequenceEncoder.fit(block, rows))
    return SparseEncoder.fit(block, rows, fewest_rows, binary_as_flags)


class Unchanged:
    """The encoder of a model that takes its input as it is."""

    def transform(self, block: Block, rows: Index) -> csr_matrix:
        return block.matrix[rows]


def raw_columns(encoder: SparseEncoder | Flattened, block: Block) -> Index:
    """For each encoded column, the block's column that it comes from."""
    if isinstance(encoder, Flattened):
        assert block.steps
        channels, masked = encoder.encoder.channels, encoder.encoder.kind == "value"
        return np.concatenate(
            [np.tile(c, block.steps.length) for c in (channels, channels[masked])]
        )
    cut, scaler = encoder.levels.columns, encoder.scaler
    flags = np.concatenate([np.repeat(cut, encoder.levels.edges.shape[1] + 1), cut])
    return np.concatenate([scaler.usable, flags[encoder.usable_flags]])
