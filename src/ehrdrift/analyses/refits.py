"""Trains on the training window, once a refit, and predicts the reference and later periods."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ehrdrift import storage
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.models.trainer import Trained, Trainer


def run_baseline(trainer: Trainer) -> Predictions:
    return predict_refits(trainer, [tuple(trainer.blocks)], trainer.cohort.later, keep=True)


def baseline_models(file: Path) -> list[Trained]:
    """One for each refit."""
    return pickle.loads(storage.load(Predictions, file).kept)


def predict_refits(
    trainer: Trainer, subsets: Sequence[Sequence[str]], periods: Sequence[int], keep: bool = False
) -> Predictions:
    """With `keep`, the models are kept, and later samples are scored even without a label."""
    cohort, training = trainer.cohort, trainer.training
    later = np.flatnonzero(np.isin(cohort.period, periods) & (keep | ~np.isnan(cohort.label)))
    window = cohort.select(Rows(cohort.training))
    rows = np.concatenate([window, later])
    folds = held_out_draws(training)
    precision = np.float64 if training.model.given else np.float32
    scores = np.full((len(subsets), len(folds), len(rows)), np.nan, dtype=precision)
    kept = []
    for refit, held_out in enumerate(folds):
        unseen = window if training.model.given else cohort.select(Rows(cohort.training, held_out))
        tested = np.concatenate([unseen, later])
        places = np.searchsorted(rows, tested)
        for variant, groups in enumerate(subsets):
            trained = trainer.train(fit_without(held_out, tuple(groups), cohort.training))
            scores[variant, refit, places] = trainer.predict(trained, tested)
            if keep:
                kept.append(trained)
    model = trained.model
    return Predictions(
        rows, scores, model.scale, window, pickle.dumps(kept), model.mapped, model.threshold
    )
