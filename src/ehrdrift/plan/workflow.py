"""Finds the workflow's own files, in an installed package or a checkout, and plans a run of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ehrdrift.errors import StudyError
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.locking import lock
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.publishing import mark_stale
from ehrdrift.study.reading import merge_files, validate_study

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
SCRIPTS, DEMO = ROOT / "workflow/scripts", ROOT / "config/config.yaml"


def plan_run(
    files: Sequence[Path], overrides: Mapping[str, Any], is_real: bool, scripts: Path = SCRIPTS
) -> Plan:
    """Without a file or data, the demo is planned. No part of it reaches any other study.

    If a real run is refused, as when this month's export is missing, the last report goes stale.
    """
    document = merge_files(files or ([] if "data" in overrides else [DEMO]), overrides)
    try:
        return Plan(validate_study(document), scripts)
    except StudyError:
        layout = Layout(Path(str(document.get("output"))).expanduser())
        with suppress(StudyError, OSError):
            if is_real and layout.lock.exists():
                with lock(layout.lock, layout.output):
                    mark_stale(layout)
        raise
