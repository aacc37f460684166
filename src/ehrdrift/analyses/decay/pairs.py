"""Each two models on the samples that both of them scored."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np

from ehrdrift.analyses.decay.periods import ByPeriod
from ehrdrift.stats.estimates import Estimates


def pair_rows(models: dict[str, ByPeriod]) -> Iterator[dict[str, Any]]:
    """Every pair in every period is one family of looks."""
    any_model = next(iter(models.values()))
    looks = list(product(combinations(models, 2), any_model.labelled))
    refits = max(model.predictions.scores.shape[1] for model in models.values())
    names = ("auroc", "timely_auroc") if any_model.cohort.repeats else ("auroc",)
    for name in names if looks else ():
        differences, counts = [], []
        for pair, period in looks:
            rows = any_model.labelled[period]
            for model in pair:
                rows = np.intersect1d(rows, models[model].predictions.scored, assume_unique=True)
            first, second = (
                models[model].measure(rows, [name]).metrics[name][0].with_refits(refits)
                for model in pair
            )
            differences.append(first.derive(first.values - second.values))
            counts.append(len(rows))
        family = Estimates.stack(differences)
        found = zip(looks, counts, family.estimate, *family.simultaneous_interval(), strict=True)
        for ((one, other), period), n, estimate, lower, upper in found:
            row = {"first": one, "second": other, "period": period, "metric": name, "n": n}
            yield row | {"estimate": estimate, "lower": lower, "upper": upper}
