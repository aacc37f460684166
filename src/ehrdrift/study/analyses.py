"""The `analyses` block, and how models are judged."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, PositiveInt, model_validator

from ehrdrift.study.adaptation import Adaptation
from ehrdrift.study.base import Settings, Text
from ehrdrift.study.diagnosis import Diagnosis
from ehrdrift.study.groups import Subgroup
from ehrdrift.study.metrics import Metrics
from ehrdrift.study.models import Reference
from ehrdrift.study.retraining import Retraining

Bootstraps = Annotated[int, Field(ge=20, le=100_000)]
SHARED_OUT = ("auroc", "auprc", "brier", "ace", "oe", "lift", "timely_auroc", "timely_lift")


class Margins(Settings):
    """The judged metrics, each with the largest change that does not matter."""

    auroc: Annotated[float, Field(gt=0, lt=0.5)] = 0.02
    """The largest fall in AUROC that does not matter."""
    oe: Annotated[float, Field(gt=1)] = 1.2
    """The largest factor on O:E, in either direction, that does not matter."""


class Threshold(Settings):
    """Where alerts begin: at a given risk, or else at the score that gives a sensitivity."""

    risk: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Alerts begin at this predicted risk."""
    sensitivity: Annotated[float, Field(gt=0, le=1)] = 0.8
    """Without `risk`, alerts begin at the highest score that gives this sensitivity."""
    per_period: bool = False
    """Choose on the very rows that are measured, as the papers do. No deployed model can."""

    def is_chosen(self, rule: str | None) -> bool:
        """Whether a metric with this rule needs labelled rows to find its threshold."""
        return rule is not None and (rule != "alert" or self.risk is None)

    @model_validator(mode="before")
    @classmethod
    def _number_is_a_risk(cls, given: Any) -> Any:
        return {"risk": given} if isinstance(given, int | float) else given


class Evaluation(Settings):
    """All that an analysis's tables depend on, but for its own settings and its fits."""

    metrics: Metrics
    margins: Margins
    threshold: Threshold
    subgroups: tuple[Subgroup, ...]
    bootstraps: Bootstraps
    reference: Reference
    live_from: date | None = None

    def judged(self, repeats: bool) -> dict[str, float]:
        """The metrics that get verdicts, with their margins."""
        return dict(self.margins) | ({"timely_auroc": self.margins.auroc} if repeats else {})

    @property
    def measured(self) -> list[str]:
        """Verdicts need the judged metrics, whether or not the study lists them."""
        return list(dict.fromkeys([*self.metrics, *Margins.model_fields]))


class Decay(Settings):
    """Has the model decayed?"""


class Attribution(Settings):
    """Which groups carry the model, and which erode it?"""

    metrics: Metrics = ("auroc",)
    """The metrics to share out among at most 12 groups."""
    period: Text | None = None
    """The period by which decay is measured; by default, the last full one."""
    empty_value: FiniteFloat | None = None
    """The worth of no groups; by default, a constant prediction's score."""
    subsets_per_job: PositiveInt = 16
    """1 gives each subset of groups its own job. Results stay the same."""

    @model_validator(mode="after")
    def _metrics_can_be_shared_out(self) -> Self:
        if unshared := [name for name in self.metrics if name not in SHARED_OUT]:
            raise ValueError(
                f"metrics: a constant prediction sets no floor for {unshared[0]}, so its Shapley "
                f"values would mislead. Choose from {', '.join(SHARED_OUT)}."
            )
        if "oe" in self.metrics and self.empty_value is not None and self.empty_value <= 0:
            raise ValueError("O:E is judged on its log, so `empty_value` must be above 0. Drop it.")
        return self


class Importance(Settings):
    """Which features do the boosters lean on, and how have those moved?"""

    features: Annotated[int, Field(ge=1, le=30)] = 12
    """How many of each booster's top features to show."""


class Analyses(Settings):
    """Those that are named run."""

    decay: Decay | None = None
    """Has the model decayed? Metrics and verdicts by period and subgroup."""
    attribution: Attribution | None = None
    """Which groups carry the model, and which erode it?"""
    diagnosis: Diagnosis | None = None
    """What exactly changed, and when?"""
    retraining: Retraining | None = None
    """What would updating have bought?"""
    adaptation: Adaptation | None = None
    """Would a shift-robust algorithm help?"""
    importance: Importance | None = None
    """Which features do the boosters lean on, and how have those moved?"""

    @model_validator(mode="before")
    @classmethod
    def _naming_is_enough(cls, given: Any) -> Any:
        if isinstance(given, list) and all(isinstance(name, str) for name in given):
            given = dict.fromkeys(given)
        if isinstance(given, dict):
            return {name: {} if options is None else options for name, options in given.items()}
        return given

    @property
    def names(self) -> list[str]:
        return [name for name, options in self if options is not None]
