"""Replays a policy step by step, on fits that all policies share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ehrdrift import storage
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.predictions import Predictions
from ehrdrift.analyses.retraining.deployed import Deployed
from ehrdrift.analyses.retraining.fits import Refits
from ehrdrift.analyses.retraining.plan import batch_name
from ehrdrift.analyses.retraining.steps import Steps
from ehrdrift.cohorts.cohort import Rows
from ehrdrift.study.retraining import Policy


@dataclass(frozen=True)
class Path:
    """What a policy did, and the scores that patients would have had under it."""

    policy: Policy
    updates: list[int]
    scores: np.ndarray
    """Refits by the labelled rows after the training window."""

    @property
    def cost(self) -> tuple[int, int]:
        """Any refit needs a new validation, so it is dearer than any number of recalibrations."""
        count = len(self.updates)
        return (count, 0) if self.policy.update == "refit" else (0, count)


class Replay:
    def __init__(self, evidence: Evidence, model: str, steps: Steps) -> None:
        self.cohort, self.evaluation, self.steps = evidence.cohort, evidence.evaluation, steps
        self.batches = evidence.fits[model]
        self.rows = self.cohort.select(Rows(self.cohort.later))
        self.first = self._deployed(
            evidence.predictions(model, "baseline"), self.cohort.later.start
        )
        self.refits = cache(self._load_refits)

    def suits(self, policy: Policy) -> bool:
        """Given scores cannot be refitted, and mere ranks cannot be recalibrated."""
        if policy.update == "refit":
            return batch_name(policy) in self.batches
        return policy.update == "none" or self.first.predictions.scale != "rank"

    def path(self, policy: Policy, batch: str | None = None) -> Path:
        update_at: Callable[[int], Deployed | None] = (
            self.refits(batch or batch_name(policy)).get
            if policy.update == "refit"
            else partial(self._recalibrated, policy)
        )
        current, updates, scores = self.first, [], []
        for step in self.cohort.later:
            if self._is_due(policy, current, step) and (updated := update_at(step)):
                current = updated
                updates.append(step)
            scores.append(current.scores(self.cohort.in_period(step)))
        return Path(policy, updates, np.concatenate(scores, axis=1))

    def together(self, paths: list[Path]) -> Predictions:
        scores = np.stack([path.scores for path in paths])
        return Predictions(self.rows, scores, self.first.predictions.scale)

    def _is_due(self, policy: Policy, current: Deployed, step: int) -> bool:
        if policy.update == "none" or step - current.since < policy.every:
            return False
        if policy.when == "always":
            return True
        known = self.steps.known_rows(range(step), step)
        return "decayed" in current.latest_verdicts(self.cohort, self.evaluation, known).values()

    def _recalibrated(self, policy: Policy, step: int) -> Deployed | None:
        """Only on rows after the training window: the model has learnt the earlier ones."""
        rows = self.steps.window(step, policy.window or 1, earliest=self.cohort.later.start)
        if rows is None:
            return None
        return self.first.recalibrated(self.cohort, self.cohort.select(rows), policy.slope, step)

    def _load_refits(self, batch: str) -> dict[int, Deployed]:
        by_step = storage.load(Refits, self.batches[batch]).by_step
        return {step: self._deployed(predictions, step) for step, predictions in by_step.items()}

    def _deployed(self, predictions: Predictions, since: int) -> Deployed:
        earlier = predictions.rows[self.cohort.period[predictions.rows] < since]
        return Deployed(predictions, since, earlier)
