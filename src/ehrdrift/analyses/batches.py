"""How an analysis names its jobs.

An analysis is a package. Its `plan` module, which must be quick to import, has

    TABLES                        the names of the CSV files that it writes
    batches(study, task, model)   the Batches that it needs of one model
    arguments(study)              plain values for `tables.summarise`
    blocks(study)                 optionally, the raw features that it reads
    models(study)                 optionally, names in place of those of the study's models

and `tables.summarise(evidence, **arguments)` returns those tables as DataFrames.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ehrdrift.registry import ANALYSES, load
from ehrdrift.study.model_safety import require_safe
from ehrdrift.study.models import ModelSettings
from ehrdrift.study.study import Study

BASELINE = "baseline"
FitCount = Callable[[int], int]
"""The most fits that a batch makes, given the number of periods after the training window."""


@dataclass(frozen=True)
class Batch:
    """One job. Analyses that name the same batch share it."""

    name: str
    run: str
    """The import path of a function (trainer, **arguments) whose result is stored."""
    blocks: list[str]
    arguments: dict[str, Any] = field(default_factory=dict)
    after: tuple["Batch", ...] = ()
    """The function also gets `earlier`: the files of these batches' results."""
    model: ModelSettings | None = None
    """What to train, if it is none of the study's models."""
    fits: FitCount = field(kw_only=True, compare=False)


def fixed(count: int) -> FitCount:
    return lambda later: count


def fits_to_train(model: ModelSettings) -> int:
    """Training tries every point of any grid, and may then fit the best one on all its rows."""
    return 0 if model.given else len(model.candidates) + bool(model.grid)


def baseline(study: Study, model: str) -> Batch:
    """The model as it would have been deployed: all groups, trained once, never updated."""
    run = "ehrdrift.analyses.refits:run_baseline"
    fits = fixed(study.refits * fits_to_train(study.models[model]))
    return Batch(BASELINE, run, study.blocks_of(model), fits=fits)


def code_columns(study: Study) -> dict[str, list[str]]:
    """An argument for the analyses that name features, which must know where a code came from."""
    return {name: list(group.code_columns) for name, group in study.groups.items()}


def batches_by_model(analysis: str, study: Study, task: str) -> dict[str, list[Batch]]:
    for name, settings in study.models.items():
        require_safe(f"models.{name}", settings)
    planner = load(f"{ANALYSES[analysis].package}.plan")
    models = planner.models(study) if hasattr(planner, "models") else study.models
    return {model: own for model in models if (own := planner.batches(study, task, model))}
