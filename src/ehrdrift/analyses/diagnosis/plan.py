"""One batch for each model, which screens its features and probes the baseline's models."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline, code_columns, fits_to_train, fixed
from ehrdrift.study.models import Training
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
    fits = fixed(_stand_in_fits(study.training(task, study.models[model])))
    return [Batch("diagnosis", run, blocks, settings, after=(baseline(study, model),), fits=fits)]


def _stand_in_fits(training: Training) -> int:
    """Given scores are imitated, and a model that has no held-out rows is refitted."""
    if training.model.given:
        return 1
    return fits_to_train(training.model) if training.holds_none_out else 0


def arguments(study: Study) -> dict[str, Any]:
    return {"code_columns": code_columns(study)}
