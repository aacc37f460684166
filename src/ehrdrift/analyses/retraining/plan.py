"""One batch for each policy that refits. `never` is the baseline."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline
from ehrdrift.study.study import Study

TABLES = ("steps", "policies")
REFITTING = {"cumulative": "ehrdrift.analyses.retraining.fits:run_cumulative"}


def batches(study: Study, model: str) -> list[Batch]:
    settings = study.analyses.retraining
    if settings is None or study.models[model].given:
        return []
    refitting = [policy for policy in REFITTING if policy in settings.policies]
    blocks = study.blocks_of(model)
    return [baseline(study, model), *(Batch(name, REFITTING[name], blocks) for name in refitting)]


def arguments(study: Study) -> dict[str, Any]:
    return {}
