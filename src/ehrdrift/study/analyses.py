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
    oe: Annotated[float, Field(gt=1)] = 1.2


class Threshold(Settings):
    """Where alerts begin: at a given risk, or else at the score that gives a sensitivity."""

    risk: Annotated[float, Field(gt=0, lt=1)] | None = None
    sensitivity: Annotated[float, Field(gt=0, le=1)] = 0.8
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
    period: Text | None = None
    empty_value: FiniteFloat | None = None
    subsets_per_job: PositiveInt = 16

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


class Analyses(Settings):
    """Those that are named run."""

    decay: Decay | None = None
    attribution: Attribution | None = None
    diagnosis: Diagnosis | None = None
    retraining: Retraining | None = None
    adaptation: Adaptation | None = None
    importance: Importance | None = None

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
