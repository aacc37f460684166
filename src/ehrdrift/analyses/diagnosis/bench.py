"""A bounded set of labelled rows, scored by models that never saw them, before and after edits."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ehrdrift.analyses.diagnosis.examined import Examined
from ehrdrift.analyses.diagnosis.excerpt import Excerpt
from ehrdrift.cohorts.cohort import Index, Rows
from ehrdrift.models.trainer import Trainer
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.ranking import auroc
from ehrdrift.stats.weights import bootstrap_weights

MOST_OF_A_LABEL, REPLICATES = 3000, 200


class Reading(NamedTuple):
    auroc: Floats
    """The estimate, and then its bootstrap replicates."""
    excess: float
    """The log of predicted over observed outcomes. NaN if the scores are not risks."""


class Bench:
    def __init__(self, trainer: Trainer, examined: Examined, rows: Index) -> None:
        cohort = trainer.cohort
        self.trainer, self.models = trainer, examined.models
        # AUROC does not depend on the labels' shares, so the rarer label is thinned less.
        by_label = [rows[cohort.label[rows] == label] for label in (0, 1)]
        drawn = [cohort.drawn(own, MOST_OF_A_LABEL) for own in by_label]
        self.rows = np.sort(np.concatenate(drawn))
        self.labels = cohort.label[self.rows] == 1
        shares = [len(own) / len(kept) for own, kept in zip(by_label, drawn, strict=True)]
        self.share = np.where(self.labels, shares[1], shares[0]) / len(rows)
        self.weights = bootstrap_weights(cohort.unit[self.rows], range(1 + REPLICATES))
        self.model = np.zeros(len(self.rows), dtype=np.intp)
        for refit, fold in enumerate(examined.held_out):
            unseen = cohort.select(Rows(range(len(cohort.periods)), fold))
            self.model[np.isin(self.rows, unseen)] = refit
        self.excerpts = {
            group: Excerpt.of(trainer.blocks[group], self.rows) for group in self.models[0].encoders
        }
        self.scores = self._scores(self.excerpts, np.arange(len(self.rows)))
        self.untouched = self._reading(self.scores)

    def after(self, group: str, edited: Excerpt) -> Reading:
        places = np.flatnonzero(edited.differs_from(self.excerpts[group]))
        scores = self.scores.copy()
        scores[places] = self._scores(self.excerpts | {group: edited}, places)
        return self._reading(scores)

    def _scores(self, excerpts: dict[str, Excerpt], places: Index) -> Floats:
        blocks = {group: excerpt.block for group, excerpt in excerpts.items()}
        trainer = Trainer(self.trainer.training, self.trainer.cohort, blocks)
        scores = np.empty(len(places))
        for refit, trained in enumerate(self.models):
            own = self.model[places] == refit
            scores[own] = trainer.predict(trained, places[own])
        return scores

    def _reading(self, scores: Floats) -> Reading:
        scale, excess = self.models[0].model.scale, np.nan
        if scale != "rank":
            predicted = self.share @ (expit(scores) if scale == "logit" else scores)
            excess = np.log(max(predicted, 1e-12) / (self.share @ self.labels))
        return Reading(auroc(self.labels, scores, self.weights), float(excess))
