"""What the terminal says last."""

import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path
from string import Formatter
from types import FrameType

from ehrdrift.errors import listed
from ehrdrift.jobs import take_errors
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.steps import Step
from ehrdrift.scratch import RUN_FOLDER, remove

MOST_PRINTED = 10
NEARLY_FULL = 2**20  # bytes


class Interruption:
    """Snakemake ends alike after Ctrl-C and after a failed job."""

    happened = False

    @classmethod
    def watch(cls) -> None:
        def note(number: int, frame: FrameType | None) -> None:
            cls.happened = True
            signal.default_int_handler(number, frame)

        is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if is_usual and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, note)


def close_run() -> None:
    remove(Path(os.environ[RUN_FOLDER]))


def print_failure(layout: Layout) -> None:
    full = shutil.disk_usage(layout.output).free < NEARLY_FULL
    remove(Path(os.environ[RUN_FOLDER]))
    if Interruption.happened:
        print("\nehrdrift: stopped. The same command carries on from here.", file=sys.stderr)
        return
    if full:
        cause = f"the disk of '{layout.output}' is full. Make room"
    else:
        cause = (
            "a job failed, or was killed, as for lack of memory. "
            f"Its log is under '{layout.logs}'. Remove the cause"
        )
    for message in take_errors(layout.errors) or [f"{cause}, and run the same command again."]:
        print(f"\nehrdrift: {message}", file=sys.stderr)


def is_current(report: Step) -> bool:
    """Whether the report is there, and belongs to this study."""
    assert report.marker
    return Path(report.marker).exists() and Path(report.outputs["summary"]).exists()


def print_ending(graph: Graph, report: Step) -> None:
    if is_current(report):
        print_remarks(graph, report)
        print(f"\nThe report is at {report.outputs['page']}", file=sys.stderr)


def print_remarks(graph: Graph, report: Step) -> None:
    if folders := _leftovers(graph):
        print(f"\nLeft from an earlier study, and not updated: {listed(folders)}", file=sys.stderr)
    _print_leaks(Path(report.outputs["summary"]))


def _leftovers(graph: Graph) -> list[Path]:
    """The folders of tasks and analyses that have a marker, but no job any longer."""
    layout, found = graph.layout, set()
    planned = {Path(marker).parent for marker in graph.markers}
    marked = {path.parent for path in layout.versions.glob("*/**/*") if path.is_file()}
    for folder in marked - planned:
        rule, *values = folder.relative_to(layout.versions).parts
        for pattern in layout.outputs.get(rule, {}).values():
            names = [name for _, name, _, _ in Formatter().parse(pattern) if name]
            if len(names) == len(values):
                path = Path(pattern.format(**dict(zip(names, values, strict=True))))
                if path.exists() and not path.is_relative_to(layout.steps):
                    found.add(path if path.is_dir() else path.parent)
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def _print_leaks(summary: Path) -> None:
    leaks = json.loads(summary.read_text(encoding="utf-8"))["leaks"]
    lines = [f"Possible leak: {leak['text']}" for leak in leaks[:MOST_PRINTED]]
    if len(leaks) > MOST_PRINTED:
        lines.append(f"The report names {len(leaks) - MOST_PRINTED} more.")
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)
