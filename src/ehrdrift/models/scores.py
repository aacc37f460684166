"""A deployed model's scores: a model that learns nothing from the features."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.cohorts.cohort import FEWEST_PATIENTS, Index
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.encoding import Unchanged
from ehrdrift.models.base import Encoder, Model
from ehrdrift.models.examples import Examples
from ehrdrift.stats.mapping import Mapping, mid_ranks
from ehrdrift.stats.metric import Floats

STRAY_SHARE = 0.1


class GivenScores(Model):
    mapping: Mapping | None = None

    def fit_encoder(self, block: Block, rows: Index) -> Encoder:
        if len(block.columns) != 1:
            raise StudyError(
                f"models: '{self._name}' must name one column or "
                f"code that holds scores, but it gives {len(block.columns)}."
            )
        scores = block.matrix.data
        outside = (scores < 0) | (scores > 1)
        in_training = np.isin(block.matrix[rows].data, scores[outside]).any()
        fractional = (scores[~outside] % 1 > 0).any()
        if outside.any() and fractional and (outside.mean() < STRAY_SHARE or not in_training):
            raise StudyError(
                f"models: '{self._name}' holds risks, but {outside.sum():,} of its values are "
                f"outside 0 to 1, such as {scores[outside][0]:g}. List such codes under "
                "`data.missing`, or convert a change of scale in `data.query`."
            )
        self.scale = "probability" if fractional and not outside.any() else "rank"
        self.is_flag = not (fractional or outside.any())
        return Unchanged()

    def fit(self, training: Examples, validation: Examples | None) -> None:
        """Only a mapping to risks, for scores that are none."""
        scores = self.predict(training.features).astype(np.float64)
        labels, scores = training.labels[~np.isnan(scores)] == 1, scores[~np.isnan(scores)]
        if _is_reversed(labels, scores):
            raise StudyError(
                f"models: '{self._name}' is lower in those with the outcome. Check the label, or "
                "reverse the score in `data.query`."
            )
        if self.scale == "rank":
            self.mapping = Mapping.fit(labels, scores)
        if self.mapping:
            self.scale, self.mapped = "logit", True
        threshold = self.settings.threshold
        if (threshold := 1 if threshold is None and self.is_flag else threshold) is not None:
            # Events hold single-precision values, in which a score of 0.7 is under 0.7.
            given = np.array([threshold], dtype=training.features.dtype)
            self.threshold = float(self._on_scale(given.astype(np.float64))[0])

    def predict(self, features: csr_matrix) -> NDArray[np.floating]:
        scores = np.full(features.shape[0], np.nan)
        scores[np.diff(features.indptr) > 0] = features.data
        return self._on_scale(scores)

    def _on_scale(self, scores: Floats) -> Floats:
        return self.mapping(scores) if self.mapping else scores

    @property
    def _name(self) -> str | None:
        return self.settings.column or self.settings.code


def _is_reversed(labels: NDArray[np.bool_], scores: Floats) -> bool:
    """Plainly so. A useless score is a finding, and not a mistake in the study."""
    cases, others = scores[labels], scores[~labels]
    if min(len(cases), len(others)) < FEWEST_PATIENTS:
        return False
    error = np.sqrt((1 / len(cases) + 1 / len(others)) / 12)
    return bool(mid_ranks(cases, among=others).mean() < min(0.4, 0.5 - 4 * error))
