"""The settings of the `diagnosis` analysis."""

from ehrdrift.study.base import Settings


class Diagnosis(Settings):
    """What exactly changed, and when?"""
