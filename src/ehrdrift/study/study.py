"""A whole study file."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from ehrdrift.errors import suggestion
from ehrdrift.registry import ALERT_METRICS, METRICS, load
from ehrdrift.study.analyses import Analyses, Bootstraps, Evaluation, Margins, Threshold
from ehrdrift.study.base import Name, Settings, Several, Text
from ehrdrift.study.calendar import PeriodRule, Span, Timeline, parse_span
from ehrdrift.study.data import Data, SimulatedData, TableData, TableFolder
from ehrdrift.study.groups import DEFAULT_GROUPS, Features, Group, Subgroup
from ehrdrift.study.metrics import Metrics
from ehrdrift.study.models import Device, ModelSettings, Reference, Refits, Training
from ehrdrift.study.tasks import ColumnTask, Task

DEFAULT_ANALYSES = ["decay", "attribution", "diagnosis", "retraining"]
ANCHOR_YEARS = 3
MOST_GROUPS = 12
RESERVED_FOLDERS = ("figures", "simulated")


def _default_groups(data: dict[str, Any]) -> dict[str, Any]:
    if data.get("format") not in ("mimic", "omop", "simulated"):
        return {}
    try:
        source: Data = TypeAdapter(Data).validate_python(data)
    except ValidationError:
        return {}  # reported when the study's own `data` is validated
    absent = source.absent_groups() if isinstance(source, TableFolder) else []
    return {name: group for name, group in DEFAULT_GROUPS.items() if name not in absent}


class Study(Settings):
    data: Data
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    groups: dict[Name, Group] = {}
    note: Text | None = None
    output: Path = Path("results/study")
    periods: PeriodRule = Field(default_factory=lambda: PeriodRule(months=12))
    dates: dict[Text, Span] = {}
    train_from: Span | None = None
    train_until: Span | None = None
    reference: Reference = "held_out"
    models: dict[Name, ModelSettings] = Field(
        default_factory=lambda: {"lightgbm": ModelSettings(type="lightgbm")}
    )
    metrics: Metrics = ("auroc", "auprc", "brier", "ace", "oe", "expected_auroc")
    margins: Margins = Field(default_factory=Margins)
    threshold: Threshold = Field(default_factory=Threshold)
    subgroups: Several[Subgroup] = ()
    describe: Several[Text] | None = None
    describe_by: Several[Text] = ("period", "outcome")
    analyses: Analyses = Field(default_factory=lambda: Analyses.model_validate(DEFAULT_ANALYSES))
    device: Device = "cpu"
    refits: Refits = 5
    bootstraps: Bootstraps = 1000
    seed: int = 0

    @property
    def simulated(self) -> bool:
        return isinstance(self.data, SimulatedData)

    def timeline(self, task: str) -> Timeline:
        own = self.tasks[task]
        # The simulated hospital's earlier years are there only to give its patients a history.
        start = str(self.data.start) if isinstance(self.data, SimulatedData) else None
        return Timeline(
            periods=own.periods or self.periods,
            train_from=self.train_from or start,
            train_until=own.train_until or self.train_until,
        )

    @property
    def live_from(self) -> date | None:
        """Acting on any one model changes the outcomes that all of them are judged on."""
        spans = filter(None, (model.live_from for model in self.models.values()))
        return min((parse_span(span)[0] for span in spans), default=None)

    @property
    def evaluation(self) -> Evaluation:
        return Evaluation(**{key: getattr(self, key) for key in Evaluation.model_fields})

    @property
    def blocks(self) -> dict[str, Features]:
        """Each block of features, under the key of the study file that defines it."""
        groups = {f"groups.{name}": group.features for name, group in self.groups.items()}
        given = {f"models.{name}": m.score_features for name, m in self.models.items() if m.given}
        return groups | given

    def blocks_of(self, model: str) -> list[str]:
        if self.models[model].given:
            return [f"models.{model}"]
        return [f"groups.{name}" for name in self.groups_of(model)]

    def groups_of(self, model: str) -> list[str]:
        return self.models[model].groups_among(self.groups)

    @property
    def absent_groups(self) -> list[str]:
        """Default groups that were left out, because the export lacks their tables."""
        defaulted = all(group.optional for group in self.groups.values())
        if not (defaulted and isinstance(self.data, TableFolder)):
            return []
        return [name for name in self.data.absent_groups() if name not in self.groups]

    def training(self, task: str, model: ModelSettings) -> Training:
        own = {"model": model, "keep_negatives": self.tasks[task].keep_negatives}
        shared = {key: getattr(self, key) for key in Training.model_fields.keys() - own.keys()}
        return Training.model_validate(own | shared)

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        if isinstance(data := given.get("data"), dict):
            if "groups" not in given:
                given["groups"] = _default_groups(data)
            if data.get("format") == "mimic" or data.get("patients"):
                given.setdefault("periods", {"years": ANCHOR_YEARS})
        if isinstance(models := given.get("models"), dict):
            given["models"] = {
                name: {"type": name} | (keys or {}) if isinstance(keys, dict | None) else keys
                for name, keys in models.items()
            }
        return given

    @model_validator(mode="after")
    def _suits_the_data(self) -> Self:
        table = isinstance(self.data, TableData)
        for name, task in self.tasks.items():
            if isinstance(task, ColumnTask) != table:
                needed = "`label` or `onset`" if table else "`outcome` or `labels`"
                raise ValueError(f"tasks.{name}: with `format: {self.data.format}`, use {needed}.")
        for key, block in self.blocks.items():
            if bool(block.codes) == table:
                needed = "columns" if table else "codes"
                raise ValueError(f"{key}: with `format: {self.data.format}`, name {needed}.")
        return self

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        for block in ("tasks", "groups", "models"):
            names = [name.casefold() for name in getattr(self, block)]
            if len(set(names)) < len(names):
                raise ValueError(f"{block}: two names differ only in letter case. Rename one.")
        for name in self.tasks:
            if name.casefold() in RESERVED_FOLDERS:
                raise ValueError(f"tasks.{name}: the output has a folder of that name. Rename it.")
        if {"{", "}"} & set(str(self.output)):
            raise ValueError("output: Snakemake reads braces as wildcards. Rename the folder.")
        if self.analyses.names and not self.models:
            raise ValueError("models: name a model, or set `analyses: {}`.")
        trains = self.analyses.names and not all(model.given for model in self.models.values())
        if (trains or self.analyses.adaptation) and not self.groups:
            raise ValueError("groups: a model needs features. Name a group, or set `analyses: {}`.")
        models = {f"models.{name}": model for name, model in self.models.items()}
        if self.analyses.adaptation:
            models["analyses.adaptation.network"] = self.analyses.adaptation.network
        for key, model in models.items():
            for group in set(model.groups).difference(self.groups):
                hint = suggestion(group, self.groups)
                raise ValueError(f"{key}.groups: the study has no group '{group}'. {hint}")
        for name, model in self.models.items():
            players = 0 if model.given else len(self.groups_of(name))
            if self.analyses.attribution and players > MOST_GROUPS:
                raise ValueError(
                    f"groups: attribution over {players} groups needs {2**players - 1:,} fits. "
                    f"Merge some, to {MOST_GROUPS} or fewer."
                )
        if self.analyses.importance and not any(model.boosted for model in self.models.values()):
            raise ValueError("analyses.importance: it reads a booster. Add lightgbm or xgboost.")
        return self

    @model_validator(mode="after")
    def _timelines_are_possible(self) -> Self:
        for timeline in map(self.timeline, self.tasks):
            years, until = timeline.periods.years, timeline.train_until
            whole_groups = timeline.periods.starts or (years and years % ANCHOR_YEARS == 0)
            if self.data.anchored and not whole_groups:
                raise ValueError(
                    f"periods: MIMIC dates a stay only to a group of {ANCHOR_YEARS} years. "
                    "Leave `periods` out, or join whole groups, as in {years: 6}."
                )
            if until and parse_span(until)[1] <= timeline.first_day:
                raise ValueError(
                    f"train_until: {until} is before the study's first day, "
                    f"{timeline.first_day}. Make it later."
                )
        return self

    @model_validator(mode="after")
    def _policies_can_apply(self) -> Self:
        policies = self.analyses.retraining.policies if self.analyses.retraining else {}
        for name, policy in policies.items():
            key = f"analyses.retraining.policies.{name}"
            for model in set(policy.models).difference(self.models):
                hint = suggestion(model, self.models)
                raise ValueError(f"{key}.models: the study has no model '{model}'. {hint}")
            if policy.trains and policy.models and all(self.models[m].given for m in policy.models):
                raise ValueError(f"{key}.models: given scores cannot be trained. Name a model.")
            networks = (m.neural for own, m in self.models.items() if policy.covers(own))
            if policy.update == "fine_tune" and not any(networks):
                raise ValueError(f"{key}: only a neural network can be fine-tuned. Name one.")
            if policy.relabel and not any(task.formerly for task in self.tasks.values()):
                raise ValueError(f"{key}: no task's label has changed. Give one a `formerly`.")
        return self

    @model_validator(mode="after")
    def _thresholds_can_be_fixed(self) -> Self:
        trains = self.analyses.names and not all(model.given for model in self.models.values())
        holds_out = self.refits > 1 or self.reference == "held_out"
        if holds_out or self.threshold.per_period or not trains:
            return self
        shared_out = self.analyses.attribution.metrics if self.analyses.attribution else ()
        for name in (*self.metrics, *shared_out):
            if name in ALERT_METRICS and self.threshold.is_chosen(load(METRICS[name]).threshold):
                raise ValueError(
                    f"metrics: {name} fixes its threshold on held-out training rows, and "
                    "`refits: 1` with `reference: first_period` holds none out. Raise `refits`, "
                    "or set `threshold: {per_period: true}`."
                )
        return self
