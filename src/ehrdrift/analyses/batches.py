"""How an analysis names its jobs.

An analysis is a package. Its `plan` module, which must be quick to import, has

    TABLES                        the names of the CSV files that it writes
    batches(study, task, model)   the Batches that it needs of one model
    arguments(study)              plain values for `tables.summarise`
    blocks(study)                 optionally, the raw features that it reads
    models(study)                 optionally, names in place of those of the study's models

and `tables.summarise(evidence, **arguments)` returns those tables as DataFrames.
"""

from dataclasses import dataclass, field
from typing import Any

from ehrdrift.study.models import ModelSettings
from ehrdrift.study.study import Study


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


def baseline(study: Study, model: str) -> Batch:
    """The model as it would have been deployed: all groups, trained once, never updated."""
    return Batch("baseline", "ehrdrift.analyses.refits:run_baseline", study.blocks_of(model))
