"""How an analysis names its jobs.

An analysis is a package. Its `plan` module, which must be quick to import, has

    TABLES                        the names of the CSV files that it writes
    batches(study, task, model)   the Batches that it needs of one model
    arguments(study)              plain values for `tables.summarise`
    blocks(study)                 optionally, the raw features that it reads

and `tables.summarise(evidence, **arguments)` returns those tables as DataFrames.
"""

from dataclasses import dataclass, field
from typing import Any

from ehrdrift.study.study import Study


@dataclass(frozen=True)
class Batch:
    """One job. Analyses that name the same batch share it."""

    name: str
    run: str
    """The import path of a function (trainer, **arguments) whose result is stored."""
    blocks: list[str]
    arguments: dict[str, Any] = field(default_factory=dict)
    from_baseline: bool = False
    """The function also gets `first`: the baseline's models, one for each refit."""


def baseline(study: Study, model: str) -> Batch:
    """The model as it would have been deployed: all groups, trained once, never updated."""
    return Batch("baseline", "ehrdrift.analyses.refits:run_baseline", study.blocks_of(model))
