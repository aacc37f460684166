"""One group's raw features for a whole cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from ehrdrift import storage
from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.entries import Column, Encoding, Entries, StepEntries


@dataclass(frozen=True)
class Steps:
    """Every sample's sequence: the `length` rows of `matrix` from its `first_row`, oldest first."""

    length: int
    first_row: Index
    matrix: csr_matrix

    @classmethod
    def from_shards(cls, shards: Sequence[StepEntries], samples: int, channels: int) -> Self:
        length = shards[0].length
        # Samples that no shard lists have no events, and share these blank steps.
        parts = [csr_matrix((length, channels), dtype=np.float32)]
        first_row = np.zeros(samples, dtype=np.intp)
        for shard in shards:
            rows_before = sum(part.shape[0] for part in parts)
            first_row[shard.sample] = rows_before + shard.last_row - (length - 1)
            shape = (shard.last_row.max(initial=-1) + 1, channels)
            parts.append(csr_matrix((shard.value, (shard.row, shard.column)), shape=shape))
        return cls(length, first_row, vstack(parts, format="csr"))


@dataclass(frozen=True)
class Block:
    columns: list[Column]
    matrix: csr_matrix
    """Samples by columns. Stored zeros are observed zeros."""
    patient: NDArray[np.uint64]
    encoding: Encoding = field(default_factory=Encoding)
    steps: Steps | None = None
    """With steps, the columns are channels and `matrix` holds the latest observed step of each."""

    @classmethod
    def from_shards(cls, paths: Sequence[Path], patient: NDArray[np.uint64]) -> Self:
        """`patient` has one element for each sample of the cohort."""
        shards = [storage.load(Entries, path) for path in paths]
        value, sample, column = (
            _joined([getattr(shard, name) for shard in shards])
            for name in ("value", "sample", "column")
        )
        columns = shards[0].columns
        shape = (len(patient), len(columns))
        stepped = [shard.steps for shard in shards if shard.steps]
        return cls(
            columns,
            csr_matrix((value, (sample, column)), shape=shape),
            patient,
            shards[0].encoding,
            Steps.from_shards(stepped, *shape) if stepped else None,
        )

    @property
    def kinds(self) -> NDArray[np.str_]:
        return np.array([column.kind for column in self.columns], dtype=str)


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """A lone shard may take half the memory there is, so it is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
