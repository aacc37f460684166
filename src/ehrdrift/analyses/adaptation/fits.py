"""Trains the searches and the experiments. All that is chosen is chosen on validation rows."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ehrdrift import storage
from ehrdrift.analyses.adaptation.plan import POOLED, Arm
from ehrdrift.analyses.adaptation.splits import Splits
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.models.base import Ensemble
from ehrdrift.models.fits import Fit
from ehrdrift.models.trainer import Trained, Trainer, can_train
from ehrdrift.stats.log_loss import log_losses


@dataclass(frozen=True)
class Candidate:
    params: dict[str, Any]
    loss: float


class Trial(NamedTuple):
    penalty: float
    loss: float
    predictions: Predictions
    """Of the first seed. They show what the penalty does, and never choose it."""


@dataclass(frozen=True)
class Experiment:
    predictions: Predictions | None
    """Of the test rows, with seeds as refits. None if the data cannot bear this experiment."""
    trials: list[Trial] = field(default_factory=list)

    @property
    def chosen(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.loss)


def run_candidate(trainer: Trainer, target: str | None) -> Candidate:
    splits = Splits.of(trainer.cohort, target)
    pooled = _with_network(trainer, trainer.training.model.params, splits.sources)
    trained = pooled.train(splits.pooled_fit(_groups(trainer)))
    return Candidate(trainer.training.model.params, _validation_loss(pooled, trained))


def run_arm(
    trainer: Trainer,
    earlier: list[Path],
    target: str | None,
    seeds: int,
    arm: list[Any],
    penalties: list[float],
) -> Experiment:
    splits, own = Splits.of(trainer.cohort, target), Arm(*arm)
    fit, tested = splits.pooled_fit(_groups(trainer), own.unlabelled), splits.test_rows()
    pooled = _with_best_network(trainer, earlier, splits.sources)
    periods = np.unique(pooled.cohort.period[pooled.cohort.select(fit.rows)])
    has_environments = own == POOLED or own.unlabelled or len(periods) > 1
    if not has_environments or len(fit.unlabelled) < own.unlabelled:
        return Experiment(None)
    trials = []
    for penalty in penalties:
        trained = pooled.train(replace(fit, ensemble=Ensemble(range(1), own.algorithm, penalty)))
        first = _predictions(tested, pooled.predict(trained, tested))
        trials.append(Trial(penalty, _validation_loss(pooled, trained), first))
    chosen = Experiment(None, trials).chosen
    others = replace(fit, ensemble=Ensemble(range(1, seeds), own.algorithm, chosen.penalty))
    scores = [chosen.predictions.scores[0], pooled.predict(pooled.train(others), tested)]
    return Experiment(_predictions(tested, np.concatenate(scores)), trials)


def run_oldest(trainer: Trainer, earlier: list[Path], target: str | None, seeds: int) -> Experiment:
    splits, own = Splits.of(trainer.cohort, target), _with_best_network(trainer, earlier)
    fit, tested = splits.own_fit(_groups(trainer), trainer.cohort.training), splits.test_rows()
    return Experiment(_predictions(tested, _scores(own, fit, seeds, tested)))


def run_in_period(
    trainer: Trainer, earlier: list[Path], target: str | None, seeds: int
) -> Experiment:
    splits, own = Splits.of(trainer.cohort, target), _with_best_network(trainer, earlier)
    tested = splits.test_rows()
    scores = np.full((seeds, len(tested)), np.nan, dtype=np.float32)
    for period in range(trainer.cohort.later.start, splits.target + 1):
        fit = splits.own_fit(_groups(trainer), range(period, period + 1))
        inside = trainer.cohort.period[tested] == period
        scores[:, inside] = _scores(own, fit, seeds, tested[inside])
    return Experiment(_predictions(tested, scores))


def _scores(trainer: Trainer, fit: Fit, seeds: int, rows: Index) -> np.ndarray:
    if not (len(rows) and can_train(trainer.cohort, fit.rows)):
        return np.full((seeds, len(rows)), np.nan, dtype=np.float32)
    return trainer.predict(trainer.train(replace(fit, ensemble=Ensemble(range(seeds)))), rows)


def _with_best_network(
    trainer: Trainer, search: list[Path], cohort: Cohort | None = None
) -> Trainer:
    best = min((storage.load(Candidate, file) for file in search), key=lambda each: each.loss)
    return _with_network(trainer, best.params, cohort or trainer.cohort)


def _with_network(trainer: Trainer, params: dict[str, Any], cohort: Cohort) -> Trainer:
    network = trainer.training.model.model_copy(update={"params": params})
    # Thinned sources would differ from the unlabelled rows even where nothing has shifted.
    training = trainer.training.model_copy(update={"model": network, "keep_negatives": 1.0})
    return Trainer(training, cohort, trainer.blocks)


def _validation_loss(trainer: Trainer, trained: Trained) -> float:
    """The plain log loss. With the penalty in it, the weakest penalty would always win."""
    rows = trainer.cohort.select(trained.fit.validation)
    return float(log_losses(trainer.cohort.label[rows], trainer.predict(trained, rows)).mean())


def _predictions(rows: Index, scores: np.ndarray) -> Predictions:
    return Predictions(rows, scores[None], "logit", basis=rows[:0])


def _groups(trainer: Trainer) -> tuple[str, ...]:
    return tuple(sorted(trainer.blocks))
