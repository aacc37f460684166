"""A deployed model's scores: a model that learns nothing from the features."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import Index
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import Unchanged
from ehrdrift.models.base import Encoder, Model
from ehrdrift.models.examples import Examples
from ehrdrift.stats.mapping import Mapping
from ehrdrift.stats.metric import Floats


class GivenScores(Model):
    mapping: Mapping | None = None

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
        """Only a mapping to risks, for scores that are none."""
        if self.scale == "rank":
            scores = self.predict(training.features).astype(np.float64)
            scored = ~np.isnan(scores)
            self.mapping = Mapping.fit(training.labels[scored] == 1, scores[scored])
        if self.mapping:
            self.scale, self.mapped = "logit", True
        if self.settings.threshold is not None:
            # Events hold single-precision values, in which a score of 0.7 is under 0.7.
            given = np.array([self.settings.threshold], dtype=training.features.dtype)
            self.threshold = float(self._on_scale(given.astype(np.float64))[0])

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        scores = np.full(features.shape[0], np.nan)
        scores[np.diff(features.indptr) > 0] = features.data
        return self._on_scale(scores)

    def _on_scale(self, scores: Floats) -> Floats:
        return self.mapping(scores) if self.mapping else scores
