"""The workflow's own files: inside an installed package, or else in the checkout."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ehrdrift.study.reading import read_study
from ehrdrift.study.study import Study

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
SCRIPTS, DEMO = ROOT / "workflow/scripts", ROOT / "config/config.yaml"


def study_or_demo(files: Sequence[Path], overrides: Mapping[str, Any]) -> Study:
    """No part of the demo reaches a study that has data of its own."""
    return read_study(files or ([] if "data" in overrides else [DEMO]), overrides)
