"""What a batch of subsets hands to the tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ehrdrift import storage
from ehrdrift.analyses.predictions import Predictions

PERIOD_KEY = "analyses.attribution.period"


@dataclass(frozen=True)
class SubsetScores:
    compared: Predictions
    """One variant a subset, on the reference and the target period."""
    trial: Predictions
    """The same variants, on the earlier rows by which a subset is chosen. There may be none."""
    outages: Predictions | None
    """The last subset on the reference: intact, and then with each of its groups emptied."""


def batch_scores(files: Iterable[Path]) -> Iterator[SubsetScores]:
    """One batch at a time: those of twelve groups do not fit in memory together."""
    return (storage.load(SubsetScores, file) for file in files)
