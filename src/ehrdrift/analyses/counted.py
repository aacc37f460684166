"""What a metric counts: samples or, for the timely metrics, stays."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ehrdrift.analyses.predictions import Predictions
from ehrdrift.cohorts.cohort import Cohort, Index
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.roc import FALSE_ALERT_RATES, roc_curve
from ehrdrift.stats.rounding import rounded_share


class Counted(NamedTuple):
    """One element for each sample, or for each stay."""

    rows: Index
    """The sample, or the stay's first."""
    labels: NDArray[np.bool_]
    scores: Floats

    @classmethod
    def of(cls, cohort: Cohort, rows: Index, scores: Floats, per_stay: bool) -> Self:
        """A stay is alerted if its highest score is. No sample after an onset has a say."""
        if not per_stay:
            return cls(rows, cohort.label[rows] == 1, scores)
        rows, scores, starts = _by_stay(cohort, rows, scores)
        first = rows[starts]
        return cls(first, cohort.stay_label[first] == 1, np.maximum.reduceat(scores, starts))

    @classmethod
    def by_refit(
        cls, cohort: Cohort, predictions: Predictions, rows: Index, per_stay: bool, variant: int = 0
    ) -> list[Self]:
        """Each with the rows in which it has a say."""
        every = predictions.scores[variant][:, np.searchsorted(predictions.rows, rows)]
        return [
            cls.of(cohort, rows[~np.isnan(own)], own[~np.isnan(own)].astype(np.float64), per_stay)
            for own in every
        ]

    @classmethod
    def pooled(cls, refits: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*refits, strict=True)))


def roc_rows(refits: list[Counted]) -> Iterator[dict[str, float]]:
    """The refits' mean sensitivity at each rate of false alerts."""
    both = [own for own in refits if own.labels.any() and not own.labels.all()]
    curves = [roc_curve(own.labels, own.scores) for own in both]
    cases = len({row for own in both for row in own.rows[own.labels].tolist()})
    for rate, *caught in zip(FALSE_ALERT_RATES, *curves, strict=True) if curves else ():
        sensitivity = float(np.mean(caught))
        shown = rounded_share(sensitivity, cases)
        yield {"false_alert_rate": rate, "sensitivity": sensitivity, "shown_sensitivity": shown}


def hours_ahead(cohort: Cohort, rows: Index, scores: Floats, thresholds: Floats) -> Floats:
    """Stays by replicates, like `thresholds`: from a case's first alert to its onset, or NaN."""
    rows, scores, starts = _by_stay(cohort, rows, scores)
    ends = np.append(starts[1:], len(rows))
    thresholds = np.broadcast_to(thresholds, (len(starts), thresholds.shape[1]))
    hours = np.full(thresholds.shape, np.nan)
    for stay in np.flatnonzero(cohort.stay_label[rows[starts]] == 1):
        own = slice(starts[stay], ends[stay])
        first_alert = np.searchsorted(np.maximum.accumulate(scores[own]), thresholds[stay])
        hours[stay] = np.append(cohort.lead[rows[own]], np.nan)[first_alert]
    return hours


def _by_stay(cohort: Cohort, rows: Index, scores: Floats) -> tuple[Index, Floats, Index]:
    """The rows that count, stay by stay in order of time, and where each stay starts."""
    places = np.flatnonzero(~np.isnan(cohort.stay_label[rows]))
    places = places[np.argsort(cohort.stay[rows[places]], kind="stable")]
    starts = np.flatnonzero(np.diff(cohort.stay[rows[places]], prepend=-1))
    return rows[places], scores[places], starts
