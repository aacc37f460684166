"""The metrics of several paths on the same test rows, and their gains over the first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ehrdrift.analyses.measuring import metric_named
from ehrdrift.analyses.retraining.replay import Path
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.stats.estimates import Estimates


@dataclass(frozen=True)
class Backtest:
    levels: dict[str, Estimates]
    """By metric: steps by paths."""
    later: range
    judged: list[int]
    """The periods with enough outcomes."""
    averaged: list[int]
    """Those, less a last one that is cut short, whose noise would count as much as a full one's."""
    tested: list[int]
    """The paths that have a gain. An update that no averaged period follows would seem to add 0."""

    @classmethod
    def of(cls, cohort: Cohort, paths: list[Path]) -> Self:
        levels = {
            name: Estimates.stack(
                [
                    Estimates.stack(step)
                    for step in zip(*(p.levels[name] for p in paths), strict=True)
                ]
            )
            for name in paths[0].levels
        }
        finite = np.isfinite(levels["auroc"].estimate[:, 0])
        judged = [period for period, enough in zip(cohort.later, finite, strict=True) if enough]
        first_update = min((step for path in paths for step in path.updates), default=0)
        can_spare = len(judged) > 1 and first_update <= judged[-2]
        averaged = judged[:-1] if can_spare and not cohort.is_full(judged[-1]) else judged

        def is_tested(path: Path) -> bool:
            held_back = path.policy.when == "decayed" and len(judged) > 1
            updated = any(step <= max(averaged, default=-1) for step in path.updates)
            return path.policy.update == "none" or held_back or updated

        tested = [index for index, path in enumerate(paths) if is_tested(path)]
        return cls(levels, cohort.later, judged, averaged, tested)

    @property
    def latest(self) -> int | None:
        return max(self.averaged, default=None)

    def gains(self, periods: list[int] | None = None) -> dict[str, Estimates]:
        """For each metric, each path's mean gain, by default over the averaged periods."""
        steps = [self.later.index(p) for p in (periods or self.averaged)] or [0]
        gains = {}
        for name, levels in self.levels.items():
            loss = metric_named(name).loss(levels[steps].values)
            gain = np.full(loss.shape[1:], np.nan)
            gain[self.tested] = (loss[:, :1] - loss).mean(axis=0)[self.tested]
            gains[name] = levels[steps].derive(gain)
        return gains
