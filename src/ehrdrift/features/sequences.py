"""Turns the stored steps of some rows into filled, scaled sequences."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Steps
from ehrdrift.features.scaling import standardising_weight
from ehrdrift.features.selection import kept_columns
from ehrdrift.features.stacking import in_runs, stack_rows


class Sequences(NamedTuple):
    """Samples by steps by channels, oldest step first."""

    values: NDArray[np.float32]
    mask: NDArray[np.bool_]
    """True where the step itself was observed."""


@dataclass(frozen=True)
class SequenceEncoder:
    """Values are standardised, counts become log(1 + n), and what stays unfilled is zero."""

    channels: Index
    """Their indices among the block's columns."""
    kind: NDArray[np.str_]
    centre: NDArray[np.float64]
    weight: NDArray[np.float64]

    @classmethod
    def fit(cls, block: Block, rows: Index) -> Self:
        assert block.steps
        channels = kept_columns(block, rows)
        step_rows, uses = _steps_seen(block.steps, rows)
        raw = block.steps.matrix[step_rows][:, channels]
        uses = np.repeat(uses, np.diff(raw.indptr))
        observed = np.bincount(raw.indices, uses, len(channels))

        def means(values: NDArray[np.floating]) -> NDArray[np.float64]:
            sums = np.bincount(raw.indices, uses * values, len(channels))
            # Shards change the order of the steps, and with it the last bits of these sums.
            return (sums / observed).astype(np.float32).astype(np.float64)

        centre = means(raw.data)
        weight = standardising_weight(centre, np.sqrt(means((raw.data - centre[raw.indices]) ** 2)))
        kind = block.kinds[channels]
        is_value = kind == "value"
        return cls(channels, kind, np.where(is_value, centre, 0), np.where(is_value, weight, 1))

    def transform(self, block: Block, rows: Index) -> Sequences:
        """The result is dense, at five bytes a cell: ask for a batch of rows at a time."""
        steps = block.steps
        assert steps
        # Steps come first until the end, which lets each be filled from the next in one sweep.
        step_rows = np.add.outer(np.arange(steps.length), steps.first_row[rows])
        needed, position = np.unique(step_rows, return_inverse=True)
        values = self._scaled(steps.matrix[needed])[position]
        mask = ~np.isnan(values)
        values[~mask & (self.kind != "value")] = 0
        if block.encoding.fill != "none":
            _carry(values)
        if block.encoding.fill == "both":
            _carry(values[::-1])
        values[np.isnan(values)] = 0
        return Sequences(values.swapaxes(0, 1).copy(), mask.swapaxes(0, 1).copy())

    def _scaled(self, steps: csr_matrix) -> NDArray[np.float32]:
        """Steps by channels, with NaN where nothing was observed."""
        cells = steps[:, self.channels].tocoo()
        scaled = (cells.data - self.centre[cells.col]) * self.weight[cells.col]
        np.log1p(scaled, out=scaled, where=(self.kind == "count")[cells.col])
        dense = np.full(cells.shape, np.nan, dtype=np.float32)
        dense[cells.row, cells.col] = scaled
        return dense


@dataclass(frozen=True)
class Flattened:
    """A column for each step of each channel, and then one for each step of each value's mask."""

    encoder: SequenceEncoder

    def transform(self, block: Block, rows: Index) -> csr_matrix:
        return stack_rows(self._flat(block, run) for run in in_runs(rows, block.cells_a_row))

    def _flat(self, block: Block, rows: Index) -> csr_matrix:
        values, mask = self.encoder.transform(block, rows)
        parts = (values, mask[:, :, self.encoder.kind == "value"])
        flat = [part.reshape(len(rows), part.shape[1] * part.shape[2]) for part in parts]
        return csr_matrix(np.hstack(flat))


def _steps_seen(steps: Steps, rows: Index) -> tuple[Index, NDArray[np.float64]]:
    """The stored steps that these samples see, and how many of them see each."""
    starts, every = np.sort(steps.first_row[rows]), np.arange(steps.matrix.shape[0])
    begun = np.searchsorted(starts, every, side="right")
    uses = begun - np.searchsorted(starts + steps.length, every, side="right")
    seen = np.flatnonzero(uses)
    return seen, uses[seen].astype(np.float64)


def _carry(values: NDArray[np.float32]) -> None:
    for step in range(1, len(values)):
        np.copyto(values[step], values[step - 1], where=np.isnan(values[step]))
