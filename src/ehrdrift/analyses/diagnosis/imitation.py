"""A deployed model cannot be run on changed features, so a booster learns to imitate its scores."""

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ehrdrift.cohorts.cohort import Index, Rows
from ehrdrift.models.fits import Fit
from ehrdrift.models.lightgbm import LightGBM
from ehrdrift.models.trainer import Trained, Trainer
from ehrdrift.stats.mapping import normal_quantiles
from ehrdrift.stats.metric import Scale
from ehrdrift.study.models import ModelSettings

FEWEST_ROWS, MOST_ROWS = 40, 50_000
SMALLEST_RISK = 1e-4
PARAMS = {"objective": "l2", "num_iterations": 100, "num_leaves": 15, "early_stopping_round": 0}


def imitate(
    trainer: Trainer, given: Trained, fit: Fit, held_out: tuple[float, float]
) -> tuple[Trained, float] | None:
    """The imitation and its R² in held-out rows, unless the scores are too few or all alike."""
    cohort = trainer.cohort

    def drawn(rows: Rows) -> Index:
        index = cohort.select(rows)
        return cohort.drawn(index[~np.isnan(trainer.predict(given, index))], MOST_ROWS)

    seen, unseen = drawn(fit.rows), drawn(Rows(cohort.training, held_out))
    if min(len(seen), len(unseen)) < FEWEST_ROWS:
        return None
    scores = trainer.predict(given, np.append(seen, unseen))
    model = LightGBM(ModelSettings(type="lightgbm"), trainer.training.seed, "cpu")
    model.scale = "rank" if given.model.scale == "rank" else "logit"
    learnt, tested = np.split(_unbounded(scores, given.model.scale), [len(seen)])
    if not np.ptp(tested):
        return None
    encoders = {group: model.fit_encoder(trainer.blocks[group], seen) for group in fit.groups}
    trained = Trained(fit, model, encoders)
    examples = lightgbm.Dataset(trainer.features(trained, seen), learnt)
    model.booster = lightgbm.train(model.params | PARAMS, examples)
    missed = np.mean((trainer.predict(trained, unseen) - tested) ** 2)
    return trained, float(1 - missed / tested.var())


def _unbounded(scores: NDArray[np.floating], scale: Scale) -> NDArray[np.floating]:
    """Log odds or, for points that do not rise with the risk, normal quantiles."""
    if scale == "probability":
        return logit(np.clip(scores, SMALLEST_RISK, 1 - SMALLEST_RISK))
    return normal_quantiles(scores, among=scores) if scale == "rank" else scores
