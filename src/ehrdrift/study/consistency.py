"""The checks that span several blocks of a study file."""

from typing import TYPE_CHECKING

from ehrdrift.errors import suggestion
from ehrdrift.registry import ALERT_METRICS, METRICS, load
from ehrdrift.study.calendar import parse_span
from ehrdrift.study.data import TableData
from ehrdrift.study.tasks import ColumnTask

if TYPE_CHECKING:
    from ehrdrift.study.study import Study

ANCHOR_YEARS = 3
MOST_GROUPS = 12
MOST_SUBSET_REPLICATES = 50_000_000  # 400 MB for each period and metric
RESERVED_FOLDERS = ("figures", "simulated")


def check_consistency(study: "Study") -> None:
    _suits_the_data(study)
    _can_run(study)
    _models_can_run(study)
    _timelines_are_possible(study)
    _policies_can_apply(study)
    _thresholds_can_be_fixed(study)


def _suits_the_data(study: "Study") -> None:
    table = isinstance(study.data, TableData)
    for name, task in study.tasks.items():
        if isinstance(task, ColumnTask) != table:
            needed = "`label` or `onset`" if table else "`outcome` or `labels`"
            raise ValueError(f"tasks.{name}: with `format: {study.data.format}`, use {needed}.")
        if task.followed_until and study.data.anchored:
            raise ValueError(
                f"tasks.{name}.followed_until: one date has no meaning where each patient has a "
                "shift. Remove it."
            )
    for key, block in study.blocks.items():
        if bool(block.codes) == table:
            needed = "columns" if table else "codes"
            raise ValueError(f"{key}: with `format: {study.data.format}`, name {needed}.")


def _can_run(study: "Study") -> None:
    for block in ("tasks", "groups", "models"):
        names = [name.casefold() for name in getattr(study, block)]
        if len(set(names)) < len(names):
            raise ValueError(f"{block}: two names differ only in letter case. Rename one.")
    for name in study.tasks:
        if name.casefold() in RESERVED_FOLDERS:
            raise ValueError(f"tasks.{name}: the output has a folder of that name. Rename it.")
    if {"{", "}"} & set(str(study.output)):
        raise ValueError("output: Snakemake reads braces as wildcards. Rename the folder.")
    if study.analyses.names and not study.models:
        raise ValueError("models: name a model, or set `analyses: {}`.")
    trains = study.analyses.names and not all(model.given for model in study.models.values())
    if (trains or study.analyses.adaptation) and not study.groups:
        raise ValueError("groups: a model needs features. Name a group, or set `analyses: {}`.")


def _models_can_run(study: "Study") -> None:
    models = {f"models.{name}": model for name, model in study.models.items()}
    if study.analyses.adaptation:
        models["analyses.adaptation.network"] = study.analyses.adaptation.network
    for key, model in models.items():
        for group in set(model.groups).difference(study.groups):
            hint = suggestion(group, study.groups)
            raise ValueError(f"{key}.groups: the study has no group '{group}'. {hint}")
    for name, model in study.models.items():
        players = 0 if model.given else len(study.groups_of(name))
        if study.analyses.attribution and players > MOST_GROUPS:
            raise ValueError(
                f"groups: attribution over {players} groups needs {2**players - 1:,} fits. "
                f"Merge some, to {MOST_GROUPS} or fewer."
            )
        if study.analyses.attribution and study.bootstraps << players > MOST_SUBSET_REPLICATES:
            raise ValueError(
                f"bootstraps: with {players} groups, the most that fit in memory is "
                f"{MOST_SUBSET_REPLICATES >> players:,}."
            )
    if study.analyses.importance and not any(model.boosted for model in study.models.values()):
        raise ValueError("analyses.importance: it reads a booster. Add lightgbm or xgboost.")


def _timelines_are_possible(study: "Study") -> None:
    for timeline in map(study.timeline, study.tasks):
        years, until = timeline.periods.years, timeline.train_until
        whole_groups = timeline.periods.starts or (years and years % ANCHOR_YEARS == 0)
        if study.data.anchored and not whole_groups:
            raise ValueError(
                f"periods: MIMIC dates a stay only to a group of {ANCHOR_YEARS} years. "
                "Leave `periods` out, or join whole groups, as in {years: 6}."
            )
        if until and parse_span(until)[1] <= timeline.first_day:
            raise ValueError(
                f"train_until: {until} is before the study's first day, "
                f"{timeline.first_day}. Make it later."
            )


def _policies_can_apply(study: "Study") -> None:
    policies = study.analyses.retraining.policies if study.analyses.retraining else {}
    for name, policy in policies.items():
        key = f"analyses.retraining.policies.{name}"
        for model in set(policy.models).difference(study.models):
            hint = suggestion(model, study.models)
            raise ValueError(f"{key}.models: the study has no model '{model}'. {hint}")
        if policy.trains and policy.models and all(study.models[m].given for m in policy.models):
            raise ValueError(f"{key}.models: given scores cannot be trained. Name a model.")
        networks = (m.neural for own, m in study.models.items() if policy.covers(own))
        if policy.update == "fine_tune" and not any(networks):
            raise ValueError(f"{key}: only a neural network can be fine-tuned. Name one.")
        if policy.relabel and not any(task.formerly for task in study.tasks.values()):
            raise ValueError(f"{key}: no task's label has changed. Give one a `formerly`.")


def _thresholds_can_be_fixed(study: "Study") -> None:
    trains = study.analyses.names and not all(model.given for model in study.models.values())
    holds_out = study.refits > 1 or study.reference == "held_out"
    if holds_out or study.threshold.per_period or not trains:
        return
    shared_out = study.analyses.attribution.metrics if study.analyses.attribution else ()
    for name in (*study.metrics, *shared_out):
        if name in ALERT_METRICS and study.threshold.is_chosen(load(METRICS[name]).threshold):
            raise ValueError(
                f"metrics: {name} fixes its threshold on held-out training rows, and "
                "`refits: 1` with `reference: first_period` holds none out. Raise `refits`, "
                "or set `threshold: {per_period: true}`."
            )
