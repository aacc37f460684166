"""A deployed model's scores: a model that fits nothing."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import Unchanged
from ehrdrift.models.base import Encoder, Model
from ehrdrift.models.examples import Examples


class GivenScores(Model):
    def fit_encoder(self, block: Block, rows: Index) -> Encoder:
        if len(block.columns) != 1:
            raise StudyError(
                f"models: '{self.settings.column or self.settings.code}' must name one column or "
                f"code that holds scores, but it gives {len(block.columns)}."
            )
        scores = block.matrix.data
        self.scale = "probability" if ((scores >= 0) & (scores <= 1)).all() else "rank"
        return Unchanged()

    def fit(self, training: Examples, validation: Examples | None) -> None:
        """The scores were fitted elsewhere."""

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        scores = np.full(features.shape[0], np.nan)
        scores[np.diff(features.indptr) > 0] = features.data
        return scores
