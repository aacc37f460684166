"""Lists of metrics, by name."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ehrdrift.errors import suggestion
from ehrdrift.registry import METRICS
from ehrdrift.study.base import Several


def _known_metrics(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name not in METRICS:
            raise ValueError(f"'{name}' is not a metric. {suggestion(name, METRICS)}")
    return tuple(dict.fromkeys(names))


Metrics = Annotated[Several[str], Field(min_length=1), AfterValidator(_known_metrics)]
