"""Decay needs each model's baseline and nothing more."""

from typing import Any

from ehrdrift.analyses.batches import Batch, baseline
from ehrdrift.study.study import Study

TABLES = (
    *("metrics", "verdicts", "models", "case_mix", "calibration", "net_benefit", "errors"),
    *("stays", "timely_roc", "pairs"),
)


def batches(study: Study, task: str, model: str) -> list[Batch]:
    return [baseline(study, model)]


def arguments(study: Study) -> dict[str, Any]:
    return {}
