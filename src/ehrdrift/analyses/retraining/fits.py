"""Refits at each step on one kind of window, and predicts all later periods."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.retraining.steps import Steps, Window
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.models.fits import Fit, fit_without, held_out_draws
from ehrdrift.models.trainer import Trainer

FEWEST_IN_A_FIT = 5  # patients with the outcome, and without, once a fold is held out


@dataclass(frozen=True)
class Refits:
    by_step: dict[int, Predictions]
    """Scores of the window's held-out rows, and of the periods from that step on."""


def run_refits(
    trainer: Trainer,
    delay: float,
    window: Window = None,
    half_life: float | None = None,
    same_size: bool = False,
) -> Refits:
    """Each refit keeps its fold out, as the baseline does, so only the rows' dates differ."""
    cohort, steps = trainer.cohort, Steps(trainer.cohort, timedelta(seconds=delay))
    first_size = len(cohort.select(Rows(cohort.training)))
    by_step = {}
    for step in cohort.later:
        if (rows := steps.window(step, window)) is None:
            continue
        share = min(first_size / len(cohort.select(rows)), 1.0) if same_size else 1.0
        fits = [
            fit_without(fold, tuple(trainer.blocks), rows.periods, rows.known_by, share, half_life)
            for fold in held_out_draws(trainer.training)
        ]
        if all(min(cohort.count(cohort.select(fit.rows))) >= FEWEST_IN_A_FIT for fit in fits):
            by_step[step] = _predictions(trainer, fits, rows, step)
    return Refits(by_step)


def _predictions(trainer: Trainer, fits: list[Fit], window: Rows, step: int) -> Predictions:
    cohort = trainer.cohort
    later = cohort.select(Rows(range(step, len(cohort.periods))))
    rows = np.concatenate([cohort.select(window), later])
    scores = np.full((1, len(fits), len(rows)), np.nan, dtype=np.float32)
    for refit, (fit, fold) in enumerate(zip(fits, held_out_draws(trainer.training), strict=True)):
        trained = trainer.train(fit)
        tested = np.concatenate([cohort.select(Rows(window.periods, fold, window.known_by)), later])
        scores[0, refit, np.searchsorted(rows, tested)] = trainer.predict(trained, tested)
    return Predictions(rows, scores, trained.model.scale)
