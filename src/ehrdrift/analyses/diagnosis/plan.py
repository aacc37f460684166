"""One batch for each model, which screens its features and probes the baseline's models."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline
from ehrdrift.study.study import Study

TABLES = ("findings", "stories", "curves", "models")


def batches(study: Study, task: str, model: str) -> list[Batch]:
    if not study.groups:
        return []
    assert study.analyses.diagnosis
    blocks = study.blocks_of(model)
    if study.models[model].given:
        blocks = [*blocks, *(f"groups.{name}" for name in study.groups)]
    run = "ehrdrift.analyses.diagnosis.examination:run_examination"
    settings = study.analyses.diagnosis.model_dump()
    return [Batch("diagnosis", run, blocks, settings, after=(baseline(study, model),))]


def arguments(study: Study) -> dict[str, Any]:
    return {}
