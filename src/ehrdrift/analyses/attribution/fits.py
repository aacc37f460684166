"""Trains a batch of subsets."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.attribution.emptying import without_feed
from ehrdrift.analyses.attribution.scores import PERIOD_KEY, SubsetScores
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.reference import reference_rows
from ehrdrift.analyses.target import period_before, target_period
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Cohort, Index, Rows
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.models.trainer import Trainer

MOST_TRIAL_ROWS = {1: 2000, 0: 4000}
"""By label. AUROC does not depend on the outcome rate, so each may be sampled apart."""


def run_subsets(
    trainer: Trainer, subsets: list[list[str]], period: str | None, outages: bool
) -> SubsetScores:
    """Predicting costs as much as training, so only the rows that are read get scores."""
    cohort, kind = trainer.cohort, trainer.training.reference
    target = target_period(cohort, kind, period, PERIOD_KEY)
    window, reference = cohort.select(Rows(cohort.training)), reference_rows(cohort, kind)
    compared = reference if target is None else np.append(reference, cohort.in_period(target))
    trial = _trial_rows(cohort, period_before(cohort, kind, target))
    folds, feeds = held_out_draws(trainer.training), subsets[-1] if outages else []

    def unscored(variants: int, rows: Index) -> NDArray[np.float32]:
        return np.full((variants, len(folds), len(rows)), np.nan, dtype=np.float32)

    # The window's held-out rows fix alert thresholds, whichever rows are the reference.
    compared = distinct(np.append(window, compared))
    scores, trial_scores = unscored(len(subsets), compared), unscored(len(subsets), trial)
    outage_scores = unscored(1 + len(feeds), reference)
    for refit, held_out in enumerate(folds):
        seen = window[~np.isin(window, cohort.select(Rows(cohort.training, held_out)))]
        unseen = ~np.isin(compared, seen)
        for variant, groups in enumerate(subsets):
            trained = trainer.train(fit_without(held_out, tuple(groups), cohort.training))
            scores[variant, refit, unseen] = trainer.predict(trained, compared[unseen])
            trial_scores[variant, refit] = trainer.predict(trained, trial)
        outage_scores[0, refit] = scores[-1, refit, np.searchsorted(compared, reference)]
        unseen = ~np.isin(reference, seen)
        for variant, group in enumerate(feeds, start=1):
            dark = without_feed(trained, group)
            outage_scores[variant, refit, unseen] = trainer.predict(dark, reference[unseen])
    found = Predictions(compared, scores, trained.model.scale, window)
    return SubsetScores(
        compared=found,
        trial=replace(found, rows=trial, scores=trial_scores),
        outages=replace(found, rows=reference, scores=outage_scores) if outages else None,
    )


def _trial_rows(cohort: Cohort, period: int | None) -> Index:
    if period is None:
        return np.empty(0, dtype=np.intp)
    rows = cohort.in_period(period)
    labels = cohort.label[rows]
    drawn = [cohort.drawn(rows[labels == label], most) for label, most in MOST_TRIAL_ROWS.items()]
    return np.sort(np.concatenate(drawn))
