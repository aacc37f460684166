"""Finds out whether a fit would be refused, by trying it on a few rows."""

from contextlib import suppress

import numpy as np

from ehrdrift.cohorts.cohort import Index, Rows
from ehrdrift.features.stacking import stack_rows
from ehrdrift.models.balance import Balance
from ehrdrift.models.base import Model
from ehrdrift.models.fits import Fit
from ehrdrift.models.trainer import Trainer
from ehrdrift.study.models import ModelSettings

ROWS_OF_EACH_LABEL = 100
ONE_STEP = {"epochs": 1, "batches_per_epoch": 1}


def try_fit(trainer: Trainer, fit: Fit) -> None:
    """Raises what training and predicting would, unless only a whole training could show it."""
    settings = trainer.training.model
    brief = trainer.training.model_copy(update={"model": _brief(settings)})
    few = _FewRows(brief, trainer.cohort, trainer.blocks)
    some_rows = few.training_rows(fit)
    if not settings.given:  # scores cost nothing to fit, and are judged on all their rows
        with suppress(Exception):
            trained = few.train(fit)
            few.predict(trained, some_rows)
            if not settings.neural:  # a network reads its rows a batch at a time
                _require_room(trainer, fit, trained.model, some_rows)
            return
    # A model may have objected only to the few rows, as 300 nearest neighbours would, so the real
    # fit decides. That is quick if it is refused too.
    trainer.predict(trainer.train(fit), some_rows)


def _require_room(trainer: Trainer, fit: Fit, model: Model, some_rows: Index) -> None:
    """For all the fit's rows, in the columns that they give."""
    rows = trainer.training_rows(fit)
    labels = trainer.cohort.label[rows]
    count = len(Balance.of(model.settings, labels).oversampled(rows, labels))
    encoded = trainer.features(trainer.prepared(fit, model.settings), some_rows)
    model.require_room(count, encoded.shape[1])
    stack_rows([encoded], of_rows=count)


def _brief(settings: ModelSettings) -> ModelSettings:
    """A network's parameters are checked with the study, so one step of one candidate will do."""
    if not settings.neural:
        return settings
    first = settings.candidates[0]
    return first.model_copy(update={"params": first.params | ONE_STEP})


class _FewRows(Trainer):
    def _thinned(self, rows: Rows) -> Index:
        index, cohort = super()._thinned(rows), self.cohort
        sides = (index[cohort.label[index] == label] for label in (0, 1))
        return np.sort(np.concatenate([cohort.drawn(side, ROWS_OF_EACH_LABEL) for side in sides]))
