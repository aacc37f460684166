"""The description of a cohort is part of every study, and trains nothing."""

from typing import Any

from ehrdrift.analyses.batches import Batch, code_columns
from ehrdrift.study.study import Study

TABLES = ("periods", "characteristics", "breakdown", "groups", "commonest", "leaks", "rows")


def batches(study: Study, task: str, model: str) -> list[Batch]:
    return []


def blocks(study: Study) -> list[str]:
    return [f"groups.{name}" for name in study.groups]


def arguments(study: Study) -> dict[str, Any]:
    groups = [[name, group.category] for name, group in study.groups.items()]
    return {
        "describe": study.describe,
        "describe_by": study.describe_by,
        "groups": groups,
        "code_columns": code_columns(study),
        "absent": study.absent_groups,
    }
