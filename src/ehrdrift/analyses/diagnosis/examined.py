"""The models that a change is tried on: the baseline's own, or else a stand-in."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ehrdrift.analyses.refits import baseline_models
from ehrdrift.models.fits import HELD_OUT_SHARE, fit_without, held_out_draws
from ehrdrift.models.trainer import Trained, Trainer, can_train


class Examined(NamedTuple):
    models: list[Trained]
    held_out: list[tuple[float, float]]
    """For each, the draws that it never saw."""
    source: Literal["baseline", "refit", "imitation", "none"]
    fidelity: float = np.nan
    """An imitation's R² for the given scores, in held-out rows."""


def examined(trainer: Trainer, baseline: Path, groups: tuple[str, ...]) -> Examined:
    folds = held_out_draws(trainer.training)
    if any(low < high for low, high in folds):
        return Examined(baseline_models(baseline), folds, "baseline")
    fold = (0.0, HELD_OUT_SHARE)
    fit = fit_without(fold, groups, trainer.cohort.training)
    if trainer.training.model.given:
        # Only given scores need LightGBM here, and it is slow to import.
        from ehrdrift.analyses.diagnosis.imitation import imitate

        if imitation := imitate(trainer, baseline_models(baseline)[0], fit, fold):
            return Examined([imitation[0]], [fold], "imitation", imitation[1])
    elif can_train(trainer.cohort, fit.rows):
        # The baseline saw every training row, and later rows may already have the fault.
        return Examined([trainer.train(fit)], [fold], "refit")
    return Examined([], [], "none")
