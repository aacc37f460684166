"""The settings of the `diagnosis` analysis."""

from typing import Annotated

from pydantic import Field

from ehrdrift.study.base import Settings


class Diagnosis(Settings):
    """What exactly changed, and when?"""

    false_alarms: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    """The chance of any finding, over all features and periods, if nothing changed."""
    measured: Annotated[int, Field(ge=1, le=1000)] = 25
    """How many findings, and how many stories, have their harm measured."""
