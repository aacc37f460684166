"""Trains any Fit, and predicts with the result."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.models.base import Encoder, Examples, Model
from ehrdrift.models.fits import Fit
from ehrdrift.registry import load
from ehrdrift.stats.metric import Scale
from ehrdrift.study.models import Training

FEWEST_TO_TRAIN = 20
"""Patients with the outcome, and without it."""
ROWS_AT_ONCE = 40_000
"""More rows than this are predicted in chunks, whose encoded features are not kept."""


def can_train(cohort: Cohort, rows: Rows) -> bool:
    return min(cohort.count(cohort.select(rows))) >= FEWEST_TO_TRAIN


@dataclass(frozen=True)
class Trained:
    fit: Fit
    model: Model
    encoders: dict[str, Encoder]


class Trainer:
    """Successive fits on the same rows share their encoders and encoded features."""

    def __init__(self, training: Training, cohort: Cohort, blocks: Mapping[str, Block]) -> None:
        self.training, self.cohort, self.blocks = training, cohort, blocks
        self._rows: Rows | None = None
        self._encoders: dict[str, Encoder] = {}
        self._encoded: dict[tuple[int, bytes], tuple[Encoder, Any]] = {}

    def train(self, fit: Fit) -> Trained:
        settings = self.training.model
        model: Model = load(settings.implementation)(
            settings, self._seed(fit), self.training.device
        )
        if fit.rows != self._rows:
            self._rows, self._encoders, self._encoded = fit.rows, {}, {}
        rows = self._thinned(fit.rows)
        for group in set(fit.groups) - self._encoders.keys():
            self._encoders[group] = model.fit_encoder(self.blocks[group], rows)
        trained = Trained(fit, model, {group: self._encoders[group] for group in fit.groups})
        if not (settings.given or self._has_both_labels(rows)):
            raise StudyError(
                f"{self.cohort.key}: holding out one fold leaves a single class to train on. "
                "Use smaller clusters, a larger `keep_negatives`, or a later `train_until`."
            )
        validation = self._thinned(fit.validation)
        rest = np.setdiff1d(rows, validation, assume_unique=True)
        if model.stops_early and self._has_both_labels(validation) and self._has_both_labels(rest):
            model.fit(self._examples(trained, rest), self._examples(trained, validation))
        else:
            model.fit(self._examples(trained, rows), None)
        return trained

    def predict(self, trained: Trained, rows: Index) -> NDArray[np.floating]:
        if not len(rows):
            return np.empty(0, dtype=np.float32)
        chunks = np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))
        encoded = (self._examples(trained, chunk, keep=len(chunks) == 1) for chunk in chunks)
        scores = np.concatenate([trained.model.predict(chunk.features) for chunk in encoded])
        return _unthinned(scores, trained.model.scale, self._kept)

    @property
    def _kept(self) -> float:
        return 1.0 if self.training.model.given else self.training.keep_negatives

    def _thinned(self, rows: Rows) -> Index:
        index = self.cohort.select(rows)
        return index[(self.cohort.label[index] == 1) | (self.cohort.chance[index] <= self._kept)]

    def _examples(self, trained: Trained, rows: Index, keep: bool = True) -> Examples:
        groups = []
        encoded = self._encoded if keep else {}
        for group, encoder in trained.encoders.items():
            key = (id(encoder), rows.tobytes())
            if key not in encoded:
                # Holding the encoder keeps its id from being reused.
                encoded[key] = encoder, encoder.transform(self.blocks[group], rows)
            groups.append(encoded[key][1])
        return Examples(
            trained.model.join(groups),
            self.cohort.label[rows],
            self.cohort.patient[rows],
            trained.fit.weights(self.cohort.period[rows]),
        )

    def _has_both_labels(self, rows: Index) -> bool:
        return 0 < self.cohort.label[rows].sum() < len(rows)

    def _seed(self, fit: Fit) -> int:
        identity = repr((self.training.seed, fit)).encode()
        return int.from_bytes(hashlib.sha256(identity).digest()[:4]) >> 1


def _unthinned(scores: NDArray[np.floating], scale: Scale, kept: float) -> NDArray[np.floating]:
    """Keeping a share of the negatives divides the odds by that share (Elkan, 2001)."""
    if kept == 1 or scale == "rank":
        return scores
    if scale == "logit":
        return scores + math.log(kept)
    return scores * kept / (scores * kept + 1 - scores)
