"""Trains any Fit, and predicts with the result."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.errors import StudyError
from ehrdrift.features.block import Block
from ehrdrift.features.stacking import in_runs, stack_rows
from ehrdrift.models.balance import Balance, favouring_positives, measured_correction, times_odds
from ehrdrift.models.base import Encoder, Model, Tuning
from ehrdrift.models.examples import Examples
from ehrdrift.models.fits import Fit
from ehrdrift.models.selection import validation_loss
from ehrdrift.registry import MODELS, load
from ehrdrift.study.models import ModelSettings, Training

FEWEST_TO_TRAIN = 20
"""Patients with the outcome, and without it."""
MOST_KEPT_CELLS = 30_000_000
"""Larger sets of rows are encoded a run at a time, and not kept for the next fit."""


def can_train(cohort: Cohort, rows: Rows) -> bool:
    return min(cohort.count(cohort.select(rows))) >= FEWEST_TO_TRAIN


@dataclass(frozen=True)
class Trained:
    fit: Fit
    model: Model
    encoders: dict[str, Encoder]
    balance: Balance | None = None
    """Fine-tuning keeps it, since the weights have learnt the odds that it raised."""
    correction: float = 1.0
    """The factor on the odds that undoes oversampling and weighting."""


class Trainer:
    """Successive fits on the same rows share their encoders and encoded features."""

    def __init__(self, training: Training, cohort: Cohort, blocks: Mapping[str, Block]) -> None:
        self.training, self.cohort, self.blocks = training, cohort, blocks
        self._encoded_for: tuple[Rows, ModelSettings] | None = None
        self._encoders: dict[str, Encoder] = {}
        self._encoded: dict[tuple[int, bytes], tuple[Encoder, Any]] = {}

    def train(self, fit: Fit) -> Trained:
        settings = self.training.model
        rows, validation = self.training_rows(fit), self._thinned(fit.validation)
        rest = np.setdiff1d(rows, validation, assume_unique=True)
        if not self._can_validate(rest, validation):
            return self._fitted(self.prepared(fit, settings.candidates[0]), rows, None)
        if settings.grid:
            best = self._best_of_grid(fit, rest, validation)
            if self._needs_validation(best.model):
                return best
            settings = best.model.settings
        prepared = self.prepared(fit, settings)
        if self._needs_validation(prepared.model):
            return self._fitted(prepared, rest, validation)
        return self._fitted(prepared, rows, None)

    def training_rows(self, fit: Fit) -> Index:
        rows = self._thinned(fit.rows)
        if not (self.training.model.given or self._has_both_labels(rows)):
            raise StudyError(
                f"{self.cohort.key}: holding out one fold leaves a single class to train on. "
                "Use smaller clusters, a larger `keep_negatives`, or a later `train_until`."
            )
        return rows

    def fine_tune(self, earlier: Trained, fit: Fit, tuning: Tuning) -> Trained:
        """The earlier model's inputs stay: its scales, and only the codes that it knows."""
        rows, validation = self._thinned(fit.rows), self._thinned(fit.validation)
        prepared = replace(
            earlier, fit=fit, model=earlier.model.fine_tuning(tuning, self._seed(fit))
        )
        self._encoded = {}
        rest = np.setdiff1d(rows, validation, assume_unique=True)
        if prepared.model.stops_early and self._can_validate(rest, validation):
            return self._fitted(prepared, rest, validation)
        return self._fitted(prepared, rows, None)

    def features(self, trained: Trained, rows: Index) -> Any:
        return self._joined(trained, rows, keep=False)

    def predict(self, trained: Trained, rows: Index) -> NDArray[np.floating]:
        if not len(rows):
            return np.empty(0, dtype=np.float32)
        runs = self._runs(trained, rows)
        encoded = (self._joined(trained, run, keep=len(runs) == 1) for run in runs)
        scores = np.concatenate([trained.model.predict(features) for features in encoded], -1)
        return times_odds(scores, trained.model.scale, self._kept * trained.correction)

    def prepared(self, fit: Fit, settings: ModelSettings) -> Trained:
        """A new model with its encoders, which may depend on its parameters."""
        model: Model = load(settings.implementation)(
            settings, self._seed(fit), self.training.device
        )
        if fit.ensemble:
            model = model.as_ensemble(fit.ensemble)
        if (fit.rows, settings) != self._encoded_for:
            self._encoded_for, self._encoders, self._encoded = (fit.rows, settings), {}, {}
        for group in set(fit.groups) - self._encoders.keys():
            self._encoders[group] = model.fit_encoder(self.blocks[group], self._thinned(fit.rows))
        return Trained(fit, model, {group: self._encoders[group] for group in fit.groups})

    def _fitted(self, prepared: Trained, rows: Index, validation: Index | None) -> Trained:
        model, labels = prepared.model, self.cohort.label[rows]
        balance = prepared.balance or Balance.of(model.settings, labels)
        unlabelled = np.array(prepared.fit.unlabelled, dtype=np.intp)
        training = self._examples(
            prepared, np.append(balance.oversampled(rows, labels), unlabelled)
        )
        held = None if validation is None else self._examples(prepared, validation)
        # Stopping must aim at the same raised odds as training does.
        watched = favouring_positives(held, balance.odds) if held and model.stops_early else None
        model.fit(favouring_positives(training, balance.weight), watched)
        if held and _measures_correction(model.settings) and model.scale == "probability":
            risks = model.predict(held.features)
            return replace(prepared, correction=measured_correction(risks, held))
        return replace(prepared, balance=balance, correction=1 / balance.odds)

    def _best_of_grid(self, fit: Fit, rows: Index, validation: Index) -> Trained:
        tried = []
        for settings in self.training.model.candidates:
            trained = self._fitted(self.prepared(fit, settings), rows, validation)
            model, held = trained.model, self._examples(trained, validation)
            scores = times_odds(model.predict(held.features), model.scale, trained.correction)
            tried.append((validation_loss(scores, model.scale, held), trained))
        if len({trained.model.scale for _, trained in tried}) > 1:
            raise StudyError(
                "models: only some points of the `grid` give probabilities, so they cannot be "
                "compared. Make them separate models."
            )
        loss, best = min(tried, key=lambda pair: pair[0])
        print(f"The grid chose {best.model.settings.params}, at a validation loss of {loss:.4f}.")
        return best

    @staticmethod
    def _needs_validation(model: Model) -> bool:
        return model.stops_early or _measures_correction(model.settings)

    @property
    def _kept(self) -> float:
        return 1.0 if self.training.model.given else self.training.keep_negatives

    def _thinned(self, rows: Rows) -> Index:
        index = self.cohort.select(rows)
        return index[(self.cohort.label[index] == 1) | (self.cohort.chance[index] <= self._kept)]

    def _runs(self, trained: Trained, rows: Index) -> list[Index]:
        cells_a_row = sum(self.blocks[group].cells_a_row for group in trained.encoders)
        if len(rows) * cells_a_row <= MOST_KEPT_CELLS:
            return [rows]
        return list(in_runs(rows, cells_a_row))

    def _joined(self, trained: Trained, rows: Index, keep: bool) -> Any:
        groups = []
        encoded = self._encoded if keep else {}
        for group, encoder in trained.encoders.items():
            key = (id(encoder), rows.tobytes())
            if key not in encoded:
                # Holding the encoder keeps its id from being reused.
                encoded[key] = encoder, encoder.transform(self.blocks[group], rows)
            groups.append(encoded[key][1])
        return trained.model.join(groups)

    def _examples(self, trained: Trained, rows: Index) -> Examples:
        runs = self._runs(trained, rows)
        if len(runs) > 1 and not trained.model.settings.neural:
            features = stack_rows((self.features(trained, run) for run in runs), len(rows))
        else:
            features = self._joined(trained, rows, keep=len(runs) == 1)
        labels, periods = self.cohort.label[rows], self.cohort.period[rows]
        return Examples(
            features,
            labels,
            self.cohort.patient[rows],
            trained.fit.weights(periods),
            np.isnan(labels).astype(periods.dtype) if trained.fit.unlabelled else periods,
        )

    def _can_validate(self, rest: Index, validation: Index) -> bool:
        return self._has_both_labels(validation) and self._has_both_labels(rest)

    def _has_both_labels(self, rows: Index) -> bool:
        return 0 < self.cohort.label[rows].sum() < len(rows)

    def _seed(self, fit: Fit) -> int:
        identity = repr((self.training.seed, fit)).encode()
        return int.from_bytes(hashlib.sha256(identity).digest()[:4]) >> 1


def _measures_correction(settings: ModelSettings) -> bool:
    """An imported classifier's odds need not follow the classes' shares: a forest's barely move."""
    return settings.rebalanced and settings.type not in MODELS
