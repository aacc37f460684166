"""Replays a policy step by step, on fits that all policies share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path as File

from ehrdrift import storage
from ehrdrift.analyses.evidence import Evidence
from ehrdrift.analyses.measuring import Level
from ehrdrift.analyses.retraining.deployed import Deployed
from ehrdrift.analyses.retraining.fits import Updates
from ehrdrift.analyses.retraining.plan import PART, batch_name
from ehrdrift.analyses.retraining.steps import Steps
from ehrdrift.study.retraining import Policy


@dataclass(frozen=True)
class Path:
    """What a policy did, and how the models that patients would have had under it fared."""

    policy: Policy
    updates: list[int]
    levels: dict[str, list[Level]]
    """By metric, one for each period after the training window."""

    @property
    def cost(self) -> tuple[int, int]:
        """New weights need a new validation, which is dearer than any number of recalibrations."""
        count = len(self.updates)
        return (count, 0) if self.policy.trains else (0, count)


class Replay:
    def __init__(self, evidence: Evidence, model: str, steps: Steps) -> None:
        self.cohort, self.evaluation, self.steps = evidence.cohort, evidence.evaluation, steps
        self.model = model
        self.batches: dict[str, list[File]] = {}
        for name, file in evidence.fits[model].items():
            self.batches.setdefault(name.partition(PART)[0], []).append(file)
        baseline = evidence.predictions(model, "baseline")
        self.first = Deployed(self.cohort, self.evaluation, baseline, self.cohort.later.start)
        self.updates = cache(self._load_updates)

    def suits(self, policy: Policy) -> bool:
        """Not every model can be trained in every way, and mere ranks cannot be recalibrated."""
        if not policy.covers(self.model):
            return False
        if policy.trains:
            return batch_name(policy) in self.batches
        return policy.update == "none" or self.first.predictions.scale != "rank"

    def path(self, policy: Policy, metrics: Collection[str], batch: str | None = None) -> Path:
        update_at: Callable[[int], Deployed | None] = (
            self.updates(batch or batch_name(policy)).get
            if policy.trains
            else partial(self._recalibrated, policy)
        )
        current, updates, by_step = self.first, [], []
        for step in self.cohort.later:
            if self._is_due(policy, current, step) and (updated := update_at(step)):
                current = updated
                updates.append(step)
            by_step.append(current.measured(self.cohort.in_period(step), metrics))
        return Path(policy, updates, {name: [step[name] for step in by_step] for name in metrics})

    def _is_due(self, policy: Policy, current: Deployed, step: int) -> bool:
        if policy.update == "none" or step - current.since < policy.every:
            return False
        if policy.when == "always":
            return True
        return "decayed" in current.latest_verdicts(self.steps.known(range(step), step)).values()

    def _recalibrated(self, policy: Policy, step: int) -> Deployed | None:
        """Only on rows after the training window: the model has learnt the earlier ones."""
        rows = self.steps.window(step, policy.window or 1, earliest=self.cohort.later.start)
        if rows is None:
            return None
        return self.first.recalibrated(self.cohort.select(rows), policy.slope, step)

    def _load_updates(self, batch: str) -> dict[int, Deployed]:
        models = {}
        for updates in (storage.load(Updates, file) for file in self.batches[batch]):
            for step, predictions in updates.by_step.items():
                cohort = self.cohort.relabelled(step) if updates.relabelled else self.cohort
                models[step] = Deployed(cohort, self.evaluation, predictions, step)
        return dict(sorted(models.items()))
