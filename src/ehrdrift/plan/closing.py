"""How a run ends: it publishes its results, and tells the terminal what became of it."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from ehrdrift.errors import StudyError, listed
from ehrdrift.jobs import Interruption, take_errors
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.opening import output_errors
from ehrdrift.plan.publishing import is_current, leftovers, publish
from ehrdrift.scratch import RUN_FOLDER, remove

MOST_PRINTED = 10
NEARLY_FULL = 2**20  # bytes


def close_run(graph: Graph) -> None:
    remove(Path(os.environ[RUN_FOLDER]))
    with output_errors(graph.layout):
        publish(graph)


def close_failed_run(graph: Graph) -> None:
    layout = graph.layout
    full = shutil.disk_usage(layout.output).free < NEARLY_FULL
    with suppress(StudyError):  # the failure itself matters more
        close_run(graph)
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


def print_ending(graph: Graph) -> None:
    page = graph.layout.page
    if is_current(graph):
        print_remarks(graph)
        print(f"\nThe report is at {page}", file=sys.stderr)
    elif page.exists():
        print(f"\nThe report at {page} and its tables are from an earlier run.", file=sys.stderr)


def print_remarks(graph: Graph) -> None:
    if folders := leftovers(graph):
        print(f"\nLeft from an earlier study, and not updated: {listed(folders)}", file=sys.stderr)
    _print_leaks(graph.layout.summary)


def _print_leaks(summary: Path) -> None:
    leaks = json.loads(summary.read_text(encoding="utf-8"))["leaks"]
    lines = [f"Possible leak: {leak['text']}" for leak in leaks[:MOST_PRINTED]]
    if len(leaks) > MOST_PRINTED:
        lines.append(f"The report names {len(leaks) - MOST_PRINTED} more.")
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)
