"""What a change costs the model, in AUROC and in the level of its predicted risks."""

from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ehrdrift.analyses.diagnosis.bench import Bench
from ehrdrift.analyses.diagnosis.changes import Change
from ehrdrift.analyses.diagnosis.edits import changed, scrambled
from ehrdrift.analyses.diagnosis.examined import Examined
from ehrdrift.analyses.diagnosis.excerpt import Excerpt
from ehrdrift.analyses.diagnosis.sample import Sample
from ehrdrift.cohorts.cohort import Index, Rows
from ehrdrift.models.trainer import Trainer
from ehrdrift.stats.metric import Floats

Basis = Literal["simulated", "observed", "supposed"]


class Harm(NamedTuple):
    impact: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    risk_factor: float = np.nan
    basis: Basis | None = None


def held_out_rows(trainer: Trainer, examined: Examined) -> Index:
    cohort = trainer.cohort
    folds = [cohort.select(Rows(cohort.training, fold)) for fold in examined.held_out]
    return np.sort(np.concatenate([np.empty(0, dtype=np.intp), *folds]))


class Assessor:
    def __init__(self, trainer: Trainer, examined: Examined, sample: Sample) -> None:
        self.trainer, self.examined, self.sample = trainer, examined, sample
        self.reference = Bench(trainer, examined, held_out_rows(trainer, examined))
        widths = {group: len(trainer.blocks[group].columns) for group in sample.groups}
        self.offsets = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
        self._later: tuple[slice, Bench] | None = None

    def harm(self, changes: list[Change]) -> Harm:
        """The joint harm of one group's changes, which the first of them dates."""
        leader, cohort = changes[0], self.trainer.cohort
        lost = leader.kind == "missingness" and leader.z < 0
        if lost or leader.kind in ("vanished", "appeared", "scale"):
            return self._simulated(changes, "simulated")
        # A shift may be real, with outcomes that follow it. Only outcomes can tell.
        rows = self.sample.rows[leader.core]
        rows = rows[~np.isnan(cohort.label[rows])]
        if not cohort.can_judge(rows):
            return Harm() if leader.kind == "relation" else self._simulated(changes, "supposed")
        if not self._later or self._later[0] != leader.core:
            self._later = leader.core, Bench(self.trainer, self.examined, rows)
        return self._observed(changes, self._later[1])

    def _simulated(self, changes: list[Change], basis: Basis) -> Harm:
        """Does the change to the held-out rows of the training window."""
        bench, group = self.reference, self._group(changes)
        seed = self.trainer.training.seed
        edited = changed(bench.excerpts[group], self.sample, changes, self.offsets[group], seed)
        before, after = bench.untouched, bench.after(group, edited)
        return self._summary(before.auroc - after.auroc, after.excess - before.excess, basis, bench)

    def _observed(self, changes: list[Change], later: Bench) -> Harm:
        """What scrambling the features cost in the training window, less what it costs later."""
        reference, group = self.reference, self._group(changes)
        features = (self.sample.features[change.signal.feature] for change in changes)
        columns = [column - self.offsets[group] for each in features for column in each.columns]
        rng, worth, push = np.random.default_rng(self.trainer.training.seed), [], []
        for bench in (reference, later):
            rows = rng.choice(reference.rows, len(bench.rows), p=reference.share)
            donors = Excerpt.of(self.trainer.blocks[group], rows)
            without = bench.after(group, scrambled(bench.excerpts[group], columns, donors))
            worth.append(bench.untouched.auroc - without.auroc)
            push.append(bench.untouched.excess - without.excess)
        # Risks that moved do harm only as far as the outcomes did not move with them.
        unmatched = later.untouched.excess - reference.untouched.excess
        excess = np.clip(push[1] - push[0], min(unmatched, 0), max(unmatched, 0))
        return self._summary(worth[0] - worth[1], excess, "observed", reference, later)

    def _group(self, changes: list[Change]) -> str:
        return self.sample.features[changes[0].signal.feature].group

    def _summary(self, lost: Floats, excess: float, basis: Basis, *benches: Bench) -> Harm:
        unit = self.trainer.cohort.unit
        units = min(
            len(np.unique(unit[bench.rows[bench.labels == label]]))
            for bench in benches
            for label in (False, True)
        )
        reach = stdtrit(units - 1, 0.975) * np.nanstd(lost[1:], ddof=1)
        return Harm(lost[0], lost[0] - reach, lost[0] + reach, np.exp(excess), basis)
