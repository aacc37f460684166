"""A whole study file."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from ehrdrift.study.analyses import Analyses, Bootstraps, Evaluation, Margins, Threshold
from ehrdrift.study.base import Name, Settings, Several, Text
from ehrdrift.study.calendar import PeriodRule, Span, Timeline, parse_span
from ehrdrift.study.consistency import ANCHOR_YEARS, check_consistency
from ehrdrift.study.data import USUAL_ATTRIBUTES, Data, SimulatedData, TableFolder
from ehrdrift.study.groups import DEFAULT_GROUPS, Features, Group, Subgroup
from ehrdrift.study.metrics import Metrics
from ehrdrift.study.models import Device, ModelSettings, Reference, Refits, Training
from ehrdrift.study.tasks import ColumnTask, Task

DEFAULT_ANALYSES = ["decay", "attribution", "diagnosis", "retraining"]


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
    """Where the records are, and how to read them."""
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    """What is predicted, when and for whom, under names of your choice."""
    groups: dict[Name, Group] = {}
    """Features, in the groups that attribution compares. `mimic`, `omop` and `simulated` have seven
    by default."""
    note: Text | None = None
    """A sentence for the top of the report."""
    output: Annotated[Path, AfterValidator(Path.expanduser)] = Path("results/study")
    """The folder for the results, which may not hold the input."""
    periods: PeriodRule = Field(default_factory=lambda: PeriodRule(months=12))
    """How calendar time is cut. MIMIC's default is its groups of three years."""
    dates: dict[Text, Span] = {}
    """Dates to mark on every time axis, as in `{new lab system: 2021-03}`."""
    train_from: Span | None = None
    """Earlier samples are left out."""
    train_until: Span | None = None
    """The training window runs through this date; by default, through the first period."""
    reference: Reference = "held_out"
    """What later periods are compared with: unseen training patients, or the next period."""
    models: dict[Name, ModelSettings] = Field(
        default_factory=lambda: {"lightgbm": ModelSettings(type="lightgbm")}
    )
    """Boosters, networks, any classifier or given scores, under names of your choice."""
    metrics: Metrics = ("auroc", "auprc", "brier", "ace", "oe", "expected_auroc")
    """What is measured in each period. AUROC and O:E always are."""
    margins: Margins = Field(default_factory=Margins)
    """The largest decay that counts as stable."""
    threshold: Threshold = Field(default_factory=Threshold)
    """Where alerts begin. A bare number stands for `risk`."""
    subgroups: Several[Subgroup] = ()
    """Columns or static codes with up to 30 values each, as in `[sex, {age: [40, 65]}]`."""
    describe: Several[Text] | None = None
    """Columns or static codes for Table 1; by default, age and sex if they are found."""
    describe_by: Several[Text] = ("period", "outcome")
    """What divides Table 1. A column or static code with up to 30 values works too."""
    analyses: Analyses = Field(default_factory=lambda: Analyses.model_validate(DEFAULT_ANALYSES))
    """Naming any runs only those. `{}` builds and describes the cohorts, and trains nothing."""
    device: Device = "cpu"
    """`cuda` applies to XGBoost and the networks. It has not been run on a GPU."""
    refits: Refits = 5
    """Fits of each model, each without one fold."""
    bootstraps: Bootstraps = 1000
    """Replicates behind each interval."""
    seed: int = 0
    """Decides folds, samples, weights and each fit's seed."""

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

    @property
    def used_columns(self) -> dict[str, list[str]]:
        """The names and patterns of a table's columns, by what they are read as."""
        tasks = [task for task in self.tasks.values() if isinstance(task, ColumnTask)]
        labels = [label for task in tasks for label in (task, task.formerly) if label]
        described = USUAL_ATTRIBUTES if self.describe is None else self.describe
        attributes = [*self.data.cluster, *described, *self.describe_by]
        attributes += (subgroup.name for subgroup in self.subgroups)
        used = {
            "text": [*attributes, *(label.label for label in labels if label.label)],
            "time": [label.onset for label in labels if label.onset],
            "hash": [label.column for label in labels],
            "value": [name for block in self.blocks.values() for name in block.columns],
            "code": [name for block in self.blocks.values() for name in block.code_columns],
        }
        return {kind: sorted(set(names)) for kind, names in used.items()}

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
    def _is_consistent(self) -> Self:
        check_consistency(self)
        return self
