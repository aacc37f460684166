"""Metrics of the alerts that a threshold raises."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ehrdrift.stats.metric import Floats, Metric, Weights

Flags = NDArray[np.bool_]


class Confusion(NamedTuple):
    """Weighted counts, one for each replicate."""

    caught: Floats
    cases: Floats
    false_alerts: Floats
    others: Floats


def confusion(labels: Flags, alerts: Flags, weights: Weights) -> Confusion:
    alerted = weights * alerts
    parts = (alerted[labels], weights[labels], alerted, weights)
    caught, cases, alerts_in_all, everyone = map(_total, parts)
    return Confusion(caught, cases, alerts_in_all - caught, everyone - cases)


def sensitivity(labels: Flags, alerts: Flags, weights: Weights) -> Floats:
    own = weights[labels]
    caught = own[alerts[labels, 0]] if alerts.shape[1] == 1 else own * alerts[labels]
    return _share(_total(caught), _total(own))


def specificity(labels: Flags, alerts: Flags, weights: Weights) -> Floats:
    return sensitivity(~labels, ~alerts, weights)


def ppv(labels: Flags, alerts: Flags, weights: Weights) -> Floats:
    counts = confusion(labels, alerts, weights)
    return _share(counts.caught, counts.caught + counts.false_alerts)


def alerts_per_hundred(labels: Flags, alerts: Flags, weights: Weights) -> Floats:
    counts = confusion(labels, alerts, weights)
    return 100 * _share(counts.caught + counts.false_alerts, counts.cases + counts.others)


def lift(labels: Flags, alerts: Flags, weights: Weights) -> Floats:
    """PPV over prevalence."""
    caught, cases, false_alerts, others = confusion(labels, alerts, weights)
    return _share(caught * (cases + others), (caught + false_alerts) * cases)


def lead_time(labels: Flags, hours: Floats, weights: Weights) -> Floats:
    """The median over the cases that were caught; of two middle values, the lower."""
    hours = np.broadcast_to(hours[labels], weights[labels].shape)
    order = np.argsort(hours, axis=0)
    mass = np.take_along_axis(weights[labels] * ~np.isnan(hours), order, axis=0).cumsum(axis=0)
    if not len(mass):
        return np.full(weights.shape[1], np.nan)
    middle = np.argmax(2 * mass >= mass[-1], axis=0)
    replicate = np.arange(weights.shape[1])
    return np.where(mass[-1] > 0, hours[order[middle, replicate], replicate], np.nan)


def _total(weights: Weights) -> Floats:
    return weights.sum(axis=0, dtype=np.uint32).astype(np.float64)


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


SENSITIVITY = Metric(sensitivity, best="high", bounds="unit", threshold="alert")
SPECIFICITY = Metric(specificity, best="high", bounds="unit", threshold="alert")
PPV = Metric(ppv, best="high", bounds="unit", threshold="alert", among_alerted=True)
LIFT = Metric(lift, best="high", bounds="positive", threshold="sensitivity", among_alerted=True)
KS_RECALL = replace(SENSITIVITY, threshold="ks")
ALERTS = Metric(alerts_per_hundred, best="low", bounds="positive", threshold="alert", per_stay=True)
TIMELY_SENSITIVITY = replace(SENSITIVITY, per_stay=True)
TIMELY_SPECIFICITY = replace(SPECIFICITY, per_stay=True)
TIMELY_PPV = replace(PPV, per_stay=True)
TIMELY_LIFT = replace(LIFT, per_stay=True)
LEAD_TIME = replace(TIMELY_PPV, replicates=lead_time, bounds="positive", reads_lead=True)
