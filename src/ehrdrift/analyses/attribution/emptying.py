"""A fitted model whose feed of one group has gone dark."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.features.block import Block
from ehrdrift.features.entries import Steps
from ehrdrift.models.base import Encoder
from ehrdrift.models.trainer import Trained


def without_feed(trained: Trained, group: str) -> Trained:
    return replace(trained, encoders=trained.encoders | {group: Unfed(trained.encoders[group])})


@dataclass(frozen=True)
class Unfed:
    """Encodes every sample as one for whom nothing was recorded."""

    encoder: Encoder

    def transform(self, block: Block, rows: Index) -> Any:
        return self.encoder.transform(emptied(block), rows)


def emptied(block: Block) -> Block:
    (samples, columns), precision = block.matrix.shape, block.matrix.dtype
    steps = block.steps and Steps(
        block.steps.length,
        np.zeros(samples, dtype=np.intp),
        csr_matrix((block.steps.length, columns), dtype=precision),
    )
    return replace(block, matrix=csr_matrix((samples, columns), dtype=precision), steps=steps)
