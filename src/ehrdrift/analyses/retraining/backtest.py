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
    judged: list[int]
    """The positions of the steps with enough outcomes."""
    tested: list[int]
    """The paths that have a gain. An update that no judged period follows would seem to add 0."""
    latest: int | None
    """The last judged period."""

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
        judged = np.flatnonzero(np.isfinite(levels["auroc"].estimate[:, 0])).tolist()
        last = cohort.later[judged[-1]] if judged else -1

        def is_tested(path: Path) -> bool:
            held_back = path.policy.when == "decayed" and len(judged) > 1
            return path.policy.update == "none" or held_back or any(u <= last for u in path.updates)

        tested = [index for index, path in enumerate(paths) if is_tested(path)]
        return cls(levels, judged, tested, last if judged else None)

    def gains(self, latest_only: bool = False) -> dict[str, Estimates]:
        """For each metric, each path's mean over the judged steps. Positive is better."""
        steps = (self.judged[-1:] if latest_only else self.judged) or [0]
        gains = {}
        for name, levels in self.levels.items():
            loss = metric_named(name).loss(levels[steps].values)
            gain = np.full(loss.shape[1:], np.nan)
            gain[self.tested] = (loss[:, :1] - loss).mean(axis=0)[self.tested]
            gains[name] = levels[steps].derive(gain)
        return gains
