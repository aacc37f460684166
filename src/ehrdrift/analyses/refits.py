"""Trains on the training window, once a refit, and predicts the reference and later periods."""

import pickle
from pathlib import Path

import numpy as np

from ehrdrift import storage
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.models.trainer import Trained, Trainer


def run_baseline(trainer: Trainer) -> Predictions:
    """Later samples are scored even without a label."""
    cohort, training = trainer.cohort, trainer.training
    window = cohort.select(Rows(cohort.training))
    later = np.flatnonzero(cohort.period >= cohort.later.start)
    rows, folds = np.concatenate([window, later]), held_out_draws(training)
    precision = np.float64 if training.model.given else np.float32
    scores = np.full((1, len(folds), len(rows)), np.nan, dtype=precision)
    kept = []
    for refit, held_out in enumerate(folds):
        unseen = window if training.model.given else cohort.select(Rows(cohort.training, held_out))
        tested = np.concatenate([unseen, later])
        kept.append(trainer.train(fit_without(held_out, tuple(trainer.blocks), cohort.training)))
        scores[0, refit, np.searchsorted(rows, tested)] = trainer.predict(kept[-1], tested)
    model = kept[-1].model
    unscored = rows[np.isnan(scores[0, 0]) & training.model.given]
    return Predictions(
        rows,
        scores,
        model.scale,
        window,
        pickle.dumps(kept),
        unscored,
        model.mapped,
        model.threshold,
    )


def baseline_models(file: Path) -> list[Trained]:
    """One for each refit."""
    return pickle.loads(storage.load(Predictions, file).kept)
