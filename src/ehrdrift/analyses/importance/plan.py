"""One batch for each booster, which reads the baseline's models and trains nothing."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline, code_columns, fixed
from ehrdrift.study.study import Study

TABLES = ("features", "bands", "distributions")


def batches(study: Study, task: str, model: str) -> list[Batch]:
    if not study.models[model].boosted:
        return []
    run = "ehrdrift.analyses.importance.contributions:run_contributions"
    after = (baseline(study, model),)
    return [Batch("contributions", run, study.blocks_of(model), after=after, fits=fixed(0))]


def blocks(study: Study) -> list[str]:
    return [f"groups.{name}" for name in study.groups]


def arguments(study: Study) -> dict[str, Any]:
    assert study.analyses.importance
    return {"features": study.analyses.importance.features, "code_columns": code_columns(study)}
