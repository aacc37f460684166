"""Replays refitting step by step: train through one period, predict the next."""

from itertools import pairwise

import numpy as np

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.models.trainer import Trainer, can_train
from ehrdrift.stats.metric import Scale


def update_steps(cohort: Cohort) -> list[int]:
    """The periods at whose start there are new labels, and enough in all to train on."""
    steps, used = [], 0
    for step in cohort.later:
        today = cohort.periods[step].start
        gained = len(cohort.select(Rows(range(cohort.later.start, step), known_by=today)))
        if gained > used and can_train(cohort, Rows(range(step), known_by=today)):
            steps.append(step)
            used = gained
    return steps


def run_cumulative(trainer: Trainer) -> Predictions:
    """Each refit keeps its fold out, as the baseline does, so only the later rows differ."""
    cohort, steps = trainer.cohort, update_steps(trainer.cohort)
    folds = held_out_draws(trainer.training)
    end = len(cohort.periods)
    rows = cohort.select(Rows(range(min(steps, default=end), end)))
    scores = np.empty((1, len(folds), len(rows)), dtype=np.float32)
    scale: Scale = "logit"
    for step, replaced in pairwise([*steps, end]):
        served = cohort.select(Rows(range(step, replaced)))
        for refit, held_out in enumerate(folds):
            today = cohort.periods[step].start
            trained = trainer.train(
                fit_without(held_out, tuple(trainer.blocks), range(step), today)
            )
            scores[0, refit, np.searchsorted(rows, served)] = trainer.predict(trained, served)
            scale = trained.model.scale
    return Predictions(rows, scores, scale, {"updates": len(steps)})
