"""What the terminal says last."""

import json
import sys
from pathlib import Path

from ehrdrift.plan.steps import Step

MOST_PRINTED = 10


def print_leaks(report: Step) -> None:
    """Only from a summary that is newer than its marker, and so belongs to this study."""
    summary, marker = Path(report.outputs["summary"]), Path(report.inputs[-1])
    if not (summary.exists() and marker.exists()):
        return
    if summary.stat().st_mtime < marker.stat().st_mtime:
        return
    leaks = json.loads(summary.read_text(encoding="utf-8"))["leaks"]
    lines = [f"Possible leak: {leak['text']}" for leak in leaks[:MOST_PRINTED]]
    if len(leaks) > MOST_PRINTED:
        lines.append(f"The report names {len(leaks) - MOST_PRINTED} more.")
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)
