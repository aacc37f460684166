"""Makes one kind of update at each step, and predicts the periods that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.refits import baseline_models
from ehrdrift.analyses.retraining.steps import Steps
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.errors import StudyError
from ehrdrift.models.base import Tuning
from ehrdrift.models.fits import Fit, fit_without, held_out_draws
from ehrdrift.models.trainer import Trained, Trainer
from ehrdrift.study.retraining import Policy

FEWEST_IN_A_FIT = 5  # patients with the outcome, and without, once a fold is held out


@dataclass(frozen=True)
class Updates:
    by_step: dict[int, Predictions]
    """Scores of the window's held-out rows, and of periods from that step on."""
    relabelled: bool


class Update(NamedTuple):
    step: int
    cohort: Cohort
    window: Rows
    fits: list[Fit]
    """Each keeps its fold out, as the baseline's do, so only the rows' dates differ."""


def run_updates(
    trainer: Trainer,
    policy: dict[str, Any],
    delay: float,
    same_size: bool,
    all_later: bool,
    job: int,
    jobs: int,
    earlier: Sequence[Path] = (),
) -> Updates:
    """After the baseline, each update fine-tunes the one before. Otherwise it starts afresh."""
    rule, end = Policy(**policy), len(trainer.cohort.periods)
    updates = list(_schedule(trainer, rule, timedelta(seconds=delay), same_size))
    served = pairwise([*(update.step for update in updates), end])
    models, by_step = baseline_models(*earlier) if earlier else [], {}
    for update, (step, replaced) in list(zip(updates, served, strict=True))[job::jobs]:
        own = Trainer(trainer.training, update.cohort, trainer.blocks)
        if earlier:
            tuning = Tuning(rule.freeze, rule.rate_factor)
            models = [
                own.fine_tune(*pair, tuning) for pair in zip(models, update.fits, strict=True)
            ]
        else:
            models = [own.train(fit) for fit in update.fits]
        periods = range(step, end if all_later else replaced)
        by_step[step] = _predictions(own, models, update.window, periods)
    return Updates(by_step, rule.relabel)


def _schedule(
    trainer: Trainer, policy: Policy, delay: timedelta, same_size: bool
) -> Iterator[Update]:
    recorded = trainer.cohort
    first_size, since = len(recorded.select(Rows(recorded.training))), recorded.later.start
    if policy.relabel:
        _require_new_labels(recorded)
    groups, folds = tuple(trainer.blocks), held_out_draws(trainer.training)
    for step in recorded.later:
        if step - since < policy.every:
            continue
        cohort = recorded.relabelled(step) if policy.relabel else recorded
        steps = Steps(cohort, delay)
        if policy.update == "fine_tune":
            rows = steps.window(step, policy.window or step - since, earliest=cohort.later.start)
        else:
            rows = steps.window(step, policy.window)
        if rows is None:
            continue
        share = min(first_size / len(cohort.select(rows)), 1.0) if same_size else 1.0
        fits = [
            fit_without(fold, groups, rows.periods, rows.known_by, share, policy.half_life)
            for fold in folds
        ]
        if all(min(cohort.count(cohort.select(fit.rows))) >= FEWEST_IN_A_FIT for fit in fits):
            since = step
            yield Update(step, cohort, rows, fits)


def _require_new_labels(cohort: Cohort) -> None:
    assert cohort.redefinition
    if not len(cohort.redefinition.cohort.select(Rows(cohort.training))):
        raise StudyError(
            f"{cohort.key}: no sample of the training window has the new label, so nothing can be "
            "relabelled. Fill that column for older rows, or drop the policy."
        )


def _predictions(
    trainer: Trainer, models: list[Trained], window: Rows, periods: range
) -> Predictions:
    cohort = trainer.cohort
    basis, later = cohort.select(window), cohort.select(Rows(periods))
    rows = np.concatenate([basis, later])
    scores = np.full((1, len(models), len(rows)), np.nan, dtype=np.float32)
    for refit, fold in enumerate(held_out_draws(trainer.training)):
        tested = np.concatenate([cohort.select(Rows(window.periods, fold, window.known_by)), later])
        scores[0, refit, np.searchsorted(rows, tested)] = trainer.predict(models[refit], tested)
    return Predictions(rows, scores, models[0].model.scale, basis)
