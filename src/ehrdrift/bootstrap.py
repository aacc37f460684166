"""The paired bootstrap, for scores of your own."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ehrdrift.arrays import distinct
from ehrdrift.errors import suggestion
from ehrdrift.registry import ALERT_METRICS, METRICS, load
from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.metric import Floats, Metric
from ehrdrift.stats.weights import weights_in_chunks

BY_SAMPLE = [name for name in METRICS if name not in ALERT_METRICS and "timely" not in name]


def paired_bootstrap(
    labels: ArrayLike,
    scores: Mapping[str, ArrayLike] | pd.DataFrame,
    *,
    metric: str = "auroc",
    patients: ArrayLike | None = None,
    replicates: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each model's metric, and each pair's difference, with 95% intervals.

    `scores` has a column for each model, row for row with the 0/1 `labels`. All models share one
    set of weights, drawn for whole `patients` if they are given. A row with `minus` is that
    model's metric subtracted from `model`'s.
    """
    if metric not in BY_SAMPLE:
        raise ValueError(f"metric: '{metric}' is unknown. {suggestion(metric, BY_SAMPLE)}")
    if replicates < 20:
        raise ValueError(f"replicates: found {replicates}. Give at least 20.")
    kind: Metric = load(METRICS[metric])
    if not isinstance(scores, Mapping | pd.DataFrame) or len(set(scores)) < len(list(scores)):
        raise ValueError("scores: give a dict or DataFrame, with a name of its own for each model.")
    given = (labels, patients, *(own for _, own in scores.items()))
    indexes = [each.index for each in given if isinstance(each, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("labels, scores and patients have different indexes. Align them first.")
    if np.ndim(labels) != 1 or set(np.asarray(labels).tolist()) != {0, 1}:
        raise ValueError("labels: give one 0 or 1 a row, with some of each and none missing.")
    outcomes = np.asarray(labels, dtype=np.float64)
    columns = {name: _checked(name, own, len(outcomes), kind) for name, own in scores.items()}
    ids = np.arange(len(outcomes)) if patients is None else np.asarray(patients)
    if ids.shape != outcomes.shape or pd.isna(ids).any():
        raise ValueError("patients: give one id for each label, with none missing.")
    salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    units = pd.util.hash_array(pd.util.hash_array(ids) ^ salt)

    found = np.empty((len(columns), 1, 1 + replicates))
    for chunk, weights in weights_in_chunks(units, 1 + replicates):
        for row, column in zip(found, columns.values(), strict=True):
            row[0, chunk] = kind.replicates(outcomes == 1, column, weights)
    rarer = min(len(distinct(units[outcomes == label])) for label in (0, 1))
    levels = Estimates.from_refits(found, rarer - 1, patients=rarer)
    named = {name: levels[place] for place, name in enumerate(columns)}
    rows: list[tuple[object, ...]] = [
        (name, None, own.estimate, *own.bounded_interval(kind)) for name, own in named.items()
    ]
    for (name, own), (other, theirs) in combinations(named.items(), 2):
        gap = own.derive(own.values - theirs.values)
        rows.append((name, other, gap.estimate, *gap.interval()))
    numbers = ["estimate", "lower", "upper"]
    table = pd.DataFrame(rows, columns=["model", "minus", *numbers])
    return table.astype(dict.fromkeys(numbers, float))


def _checked(name: str, given: ArrayLike, rows: int, metric: Metric) -> Floats:
    scores = np.array(given, dtype=np.float64)
    if scores.shape != (rows,) or not np.isfinite(scores).all():
        raise ValueError(f"scores: '{name}' needs one finite number for each of {rows:,} labels.")
    if metric.needs_probabilities and ((scores < 0) | (scores > 1)).any():
        raise ValueError(f"scores: this metric needs risks, but '{name}' goes outside 0 to 1.")
    return scores
