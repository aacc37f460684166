"""Estimates that carry their uncertainty through any arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from ehrdrift.stats import skew
from ehrdrift.stats.metric import Floats, Metric

CONFIDENCE = 0.95
BOTH_TAILS = (1 + CONFIDENCE) / 2


@dataclass(frozen=True)
class Estimates:
    """An array of estimates. A function applied to `values` applies to every resample alike."""

    values: Floats
    """Last axis: the estimate, its value in each refit, then its bootstrap replicates."""
    refits: int
    freedom: Floats
    """Degrees of freedom of each: one less than its units with the rarer label."""
    patients: Floats | float = np.inf
    """Patients with the rarer label, behind each level of a metric. Derived estimates have none."""

    @classmethod
    def from_refits(
        cls, replicates: Floats, freedom: float, folded: bool = False, patients: float = np.inf
    ) -> Self:
        """From an array of shape (..., refits, 1 + replicates), whose replicate 0 is the data.

        If `folded`, each refit had rows of its own, so their spread says little about training.
        """
        mean = finite_mean(replicates, axis=-2)
        each = np.repeat(mean[..., :1], replicates.shape[-2], -1) if folded else replicates[..., 0]
        values = np.concatenate([mean[..., :1], each, mean[..., 1:]], axis=-1)
        return cls(
            values, replicates.shape[-2], np.full(values.shape[:-1], float(freedom)), patients
        )

    @classmethod
    def stack(cls, items: Sequence[Self]) -> Self:
        values, freedom = (
            [getattr(item, name) for item in items] for name in ("values", "freedom")
        )
        patients = [np.broadcast_to(item.patients, item.freedom.shape) for item in items]
        return cls(np.stack(values), items[0].refits, np.stack(freedom), np.stack(patients))

    def __getitem__(self, index: Any) -> Self:
        freedom, patients = np.broadcast_arrays(self.freedom, self.patients)
        return replace(
            self, values=self.values[index], freedom=freedom[index], patients=patients[index]
        )

    def derive(self, values: Floats, *others: Self) -> Self:
        """Estimates computed from these and others, with the least of their freedoms."""
        freedom = self.freedom
        for other in others:
            freedom = np.minimum(freedom, other.freedom)
        if freedom.shape != values.shape[:-1]:
            freedom = np.full(values.shape[:-1], freedom.min())
        return replace(self, values=values, freedom=freedom, patients=np.inf)

    @property
    def estimate(self) -> Floats:
        return self.values[..., 0]

    @property
    def error(self) -> Floats:
        """The standard error: the bootstrap's variance plus that of the mean over refits."""
        error = np.sqrt((self._deviations() ** 2).sum(axis=-1))
        return np.where(np.isfinite(self.estimate) & (self.freedom >= 1), error, np.nan)

    def with_refits(self, refits: int) -> Self:
        """A single fit, as that many equal ones."""
        extra = np.repeat(self.values[..., :1], refits - self.refits, axis=-1)
        return replace(self, values=np.concatenate([extra, self.values], axis=-1), refits=refits)

    def with_freedom_of_refits(self) -> Self:
        """Satterthwaite's degrees of freedom, for an error that a few refits may dominate."""
        between, total = (
            (_scaled(self.values[..., 1 : 1 + self.refits], True) ** 2).sum(-1),
            self.error**2,
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.nan_to_num(between / total)
            inverse = (1 - share) ** 2 / self.freedom + share**2 / max(self.refits - 1, 1)
        return replace(self, freedom=np.minimum(1 / inverse, self.freedom))

    def interval(self, quantile: float = BOTH_TAILS) -> tuple[Floats, Floats]:
        reach = stdtrit(self.freedom, quantile) * self.error
        return self.estimate - reach, self.estimate + reach

    def bounded_interval(self, metric: Metric) -> tuple[Floats, Floats]:
        """The interval of a metric's own level, which stays inside the metric's range."""
        estimate = self.estimate
        if metric.bounds == "unit":
            down, up = self.reaches(metric, stdtrit(self.freedom, BOTH_TAILS))
            return np.maximum(estimate - down, 0), np.minimum(estimate + up, 1)
        lower, upper = self.interval()
        if metric.bounds == "none":
            return lower, upper
        if metric.bounds == "ratio":
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                factor = np.exp((upper - estimate) / estimate)
                return estimate / factor, estimate * factor
        return np.maximum(lower, 0), upper

    def reaches(self, metric: Metric, critical: Floats) -> tuple[Floats, Floats]:
        """How far below and above its estimate a level between 0 and 1 may lie."""
        return skew.reaches(self.estimate, self.error, self.patients, critical, metric.is_skewed)

    def simultaneous_interval(self) -> tuple[Floats, Floats]:
        return self.interval(self.simultaneous_quantile())

    def simultaneous_quantile(self) -> float:
        """That at which all intervals hold at once, by the largest of their correlated errors."""
        deviations = self._deviations()[self.error > 0] / self.error[self.error > 0, None]
        if len(deviations) < 2:
            return BOTH_TAILS
        variances, axes = np.linalg.eigh(deviations @ deviations.T)
        # The symmetric root is unique, so the draws do not hang on how LAPACK signs the axes.
        root = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
        errors = np.random.default_rng(0).standard_normal((20_000, len(root))) @ root
        critical = np.quantile(np.abs(errors).max(axis=1), CONFIDENCE)
        return max(float(ndtr(critical)), BOTH_TAILS)

    @property
    def p_value(self) -> Floats:
        """Two-sided, against zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.where(self.estimate == 0, 0, np.abs(self.estimate) / self.error)
        return 2 * stdtr(self.freedom, -size)

    def _deviations(self) -> Floats:
        """Vectors whose inner products are the covariances of the estimates."""
        refits, replicates = np.split(self.values[..., 1:], [self.refits], axis=-1)
        return np.concatenate([_scaled(replicates, False), _scaled(refits, True)], axis=-1)


def finite_mean(values: Floats, axis: int) -> Floats:
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(finite, values, 0).sum(axis) / finite.sum(axis)


def _scaled(values: Floats, of_mean: bool) -> Floats:
    finite = np.isfinite(values)
    count = finite.sum(axis=-1, keepdims=True)
    deviations = np.where(finite, values - finite_mean(values, -1)[..., None], 0)
    return deviations / np.sqrt(np.maximum((count - 1) * (count if of_mean else 1), 1))
