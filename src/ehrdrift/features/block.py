"""One group's raw features for a whole cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from ehrdrift import storage
from ehrdrift.features.entries import Column, Entries


@dataclass(frozen=True)
class Block:
    columns: list[Column]
    matrix: csr_matrix
    """Samples by columns. Stored zeros are observed zeros."""

    @classmethod
    def from_shards(cls, paths: Sequence[Path], samples: int) -> Self:
        shards = [storage.load(Entries, path) for path in paths]
        value, sample, column = (
            np.concatenate([getattr(shard, name) for shard in shards])
            for name in ("value", "sample", "column")
        )
        columns = shards[0].columns
        return cls(columns, csr_matrix((value, (sample, column)), shape=(samples, len(columns))))
