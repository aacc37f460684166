"""One batch for each kind of window. Every schedule and trigger is a path through its fits."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline
from ehrdrift.study.retraining import Policy
from ehrdrift.study.study import Study

TABLES = ("steps", "policies", "now", "sources", "matrix")
CUMULATIVE = Policy(update="refit")
SAME_SIZE = "refits-same-size"
"""Like CUMULATIVE, but on only as many rows as the first model had."""


def batch_name(policy: Policy) -> str:
    weighted = f"-half-life-{policy.half_life:g}" if policy.half_life else ""
    return f"refits-{policy.window or 'all'}{weighted}"


def batches(study: Study, task: str, model: str) -> list[Batch]:
    settings = study.analyses.retraining
    assert settings
    kinds: dict[str, dict[str, Any]] = {
        batch_name(policy): {"window": policy.window, "half_life": policy.half_life}
        for policy in settings.policies.values()
        if policy.update == "refit" and not study.models[model].given
    }
    if kinds and CUMULATIVE in settings.policies.values():
        kinds[SAME_SIZE] = {"same_size": True}
    run, blocks = "ehrdrift.analyses.retraining.fits:run_refits", study.blocks_of(model)
    delay = {"delay": settings.delay.total_seconds()}
    return [
        baseline(study, model),
        *(Batch(k, run, blocks, own | delay) for k, own in kinds.items()),
    ]


def arguments(study: Study) -> dict[str, Any]:
    return {"settings": study.analyses.retraining}
