"""The boosters' own SHAP values, on rows that they did not learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import block_diag, csr_matrix, eye, vstack

from ehrdrift.analyses.refits import baseline_models
from ehrdrift.cohorts.cohort import Index, Rows
from ehrdrift.features.encoding import SparseEncoder, raw_columns
from ehrdrift.features.sequences import Flattened
from ehrdrift.models.fits import held_out_draws
from ehrdrift.models.trainer import Trained, Trainer

MOST_ROWS, ROWS_AT_ONCE = 5000, 250


@dataclass(frozen=True)
class Contributions:
    rows: Index
    by_group: dict[str, csr_matrix]
    """Those rows by the block's raw columns, in log odds. Steps and levels of a column add up."""


def run_contributions(trainer: Trainer, earlier: list[Path]) -> Contributions:
    return contributions(trainer, baseline_models(*earlier))


def contributions(trainer: Trainer, first: list[Trained]) -> Contributions:
    cohort, rows, parts = trainer.cohort, [], []
    for trained, fold in zip(first, held_out_draws(trainer.training), strict=True):
        unseen = cohort.select(Rows(cohort.training, fold))
        if not len(unseen) and len(first) == 1:
            unseen = cohort.in_period(cohort.later.start)
        drawn = cohort.drawn(unseen, MOST_ROWS // len(first))
        pooling = _pooling(trainer, trained)
        for start in range(0, len(drawn), ROWS_AT_ONCE):
            rows.append(drawn[start : start + ROWS_AT_ONCE])
            values = trained.model.contributions(trainer.features(trained, rows[-1]))
            parts.append(values[:, : pooling.shape[0]] @ pooling)
    widths = [len(trainer.blocks[group].columns) for group in first[0].encoders]
    values, ends = vstack([csr_matrix((0, sum(widths))), *parts], "csr"), np.cumsum(widths)
    return Contributions(
        np.concatenate([np.empty(0, dtype=np.intp), *rows]),
        {
            group: values[:, end - width : end]
            for group, width, end in zip(first[0].encoders, widths, ends, strict=True)
        },
    )


def _pooling(trainer: Trainer, trained: Trained) -> csr_matrix:
    """The model's inputs by all raw columns, with a one where an input comes from a column."""
    parts = []
    for group, encoder in trained.encoders.items():
        assert isinstance(encoder, SparseEncoder | Flattened)
        block = trainer.blocks[group]
        parts.append(eye(len(block.columns), format="csr")[raw_columns(encoder, block)])
    return block_diag(parts, format="csr")
