"""What the decay means for patients: calibration, net benefit, misses and false alerts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from ehrdrift.analyses.counted import Counted
from ehrdrift.analyses.decay.periods import ByPeriod
from ehrdrift.analyses.measuring import LEVEL, Measurer, difference_columns
from ehrdrift.analyses.reference import REFERENCE
from ehrdrift.analyses.scorer import Denominator
from ehrdrift.arrays import distinct
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.metric import Floats
from ehrdrift.stats.rounding import rounded_share

Row = dict[str, Any]
MOST_BINS, OUTCOMES_A_BIN = 10, 25
RATES = ("timely_sensitivity", "timely_specificity", "timely_prevalence")


def calibration_rows(model: ByPeriod) -> Iterator[Row]:
    """Bins hold equal shares of the predicted outcomes, since low tenths of the rows have few."""
    for period, rows, labels, risks in _risks(model):
        count = int(np.clip(model.cohort.count(rows).positive // OUTCOMES_A_BIN, 1, MOST_BINS))
        ordered = np.sort(risks)
        shares = np.arange(1, count) / count * ordered.sum()
        bins = np.searchsorted(ordered[np.searchsorted(ordered.cumsum(), shares)], risks)
        repeats = len(rows) / len(distinct(rows))
        for members in (bins == each for each in np.unique(bins)):
            yield {
                "period": period,
                "patients": len(distinct(model.cohort.patient[rows[members]])),
                "predicted": risks[members].mean(),
                "observed": labels[members].mean(),
                "shown_observed": rounded_share(labels[members].mean(), members.sum() / repeats),
            }


def net_benefit_rows(model: ByPeriod) -> Iterator[Row]:
    """Vickers and Elkin (2006), up to four times the prevalence, which few predictions pass."""
    highest = min(4 * np.nanmean(model.cohort.label, dtype=np.float64), 0.8)
    thresholds = np.unique([float(f"{step * highest / 20:.2g}") for step in range(1, 21)])
    odds = thresholds / (1 - thresholds)
    for period, rows, labels, risks in _risks(model):
        caught, false = (
            (side.sum() - np.searchsorted(np.sort(risks[side]), thresholds)) / len(risks)
            for side in (labels, ~labels)
        )
        exact = {"net_benefit": (caught, false), "treat_all": (labels.mean(), 1 - labels.mean())}
        curves = {"threshold": thresholds}
        for name, shares in exact.items():
            gain, loss = (rounded_share(share, len(distinct(rows))) for share in shares)
            curves |= {name: shares[0] - odds * shares[1], f"shown_{name}": gain - odds * loss}
        for point in zip(*curves.values(), strict=True):
            yield {"period": period} | dict(zip(curves, point, strict=True))


def error_rows(model: ByPeriod) -> Iterator[Row]:
    """Beyond what the reference's sensitivity and specificity would give in the same stays."""
    measure = model.measure
    if (setting := model.evaluation.threshold).per_period:
        fixed = {"threshold": setting.model_copy(update={"per_period": False})}
        measure = Measurer(
            model.cohort, model.predictions, model.evaluation.model_copy(update=fixed)
        )
    before = measure(model.labelled[REFERENCE], RATES).metrics
    for period in model.compared:
        after = measure(model.labelled[period], RATES).metrics
        cases, stays = after["timely_prevalence"].values, after["timely_prevalence"].denominator
        for kind, name, share in (
            ("misses", RATES[0], cases),
            ("false alerts", RATES[1], 1 - cases),
        ):
            fall = before[name].values - after[name].values
            extra = after[name].derive(1000 * share * fall, before[name])[0]
            level = float(1000 * (share * (1 - after[name].values))[0, 0])
            exact = list(difference_columns(extra).values())
            shown = Denominator(stays.total if stays else 0, 1000, 1000).shown(*exact)
            row = {"period": period, "error": kind, "per_1000": level}
            yield row | dict(zip(LEVEL, exact + shown, strict=True))


def _risks(model: ByPeriod) -> Iterator[tuple[str, Index, np.ndarray, Floats]]:
    """Each judged period's rows, labels and risks, once for each refit that scored them."""
    predictions = model.predictions
    for period, rows in model.labelled.items() if predictions.scale != "rank" else ():
        refits = Counted.by_refit(model.cohort, predictions, rows, per_stay=False)
        scored, labels, scores = Counted.pooled(refits)
        if model.cohort.can_judge(scored):
            yield period, scored, labels, expit(scores) if predictions.scale == "logit" else scores
