"""`ehrdrift run`: the workflow through Snakemake, and then its answers."""

import atexit
import json
import os
from contextlib import chdir
from pathlib import Path
from typing import Any

from snakemake import cli
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from ehrdrift.cli import progress
from ehrdrift.cli.exits import DECAYED, FAILED, INTERRUPTED
from ehrdrift.cli.flags import parse_flags
from ehrdrift.cli.printing import wrapped
from ehrdrift.errors import StudyError
from ehrdrift.jobs import Interruption
from ehrdrift.plan.closing import print_ending, print_remarks
from ehrdrift.plan.publishing import is_current
from ehrdrift.plan.workflow import plan_run

RUN_NOTHING = ("dryrun", "dag", "rulegraph", "filegraph", "summary", "lint", "list_rules", "unlock")


def run(flags: list[str], fail_on_decay: bool) -> int:
    parser, options = parse_flags(flags)
    folder = Path(options.directory or ".").resolve()
    runs_nothing = any(getattr(options, flag) for flag in RUN_NOTHING)
    with chdir(folder):
        graph = plan_run(
            options.configfile, cli.parse_config(options.config), not runs_nothing
        ).graph
    if not os.access(
        folder / ".snakemake" if (folder / ".snakemake").exists() else folder, os.W_OK
    ):
        raise StudyError(
            f"Snakemake keeps its own files in '{folder}', which is read-only. Run the command "
            "from another folder."
        )
    if not (runs_nothing or options.logger or options.verbose):
        LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_ehrdrift", progress)
        options.logger = ["ehrdrift"]
    finished = cli.args_to_api(options, parser)
    atexit.unregister(print_ending)  # the workflow's own, which would come after the answers
    if not finished:
        return INTERRUPTED if Interruption.happened else FAILED
    with chdir(folder):
        if runs_nothing or not is_current(graph):  # as after `--until`
            if fail_on_decay:
                raise StudyError("the run stopped short of the report, so it has no answers.")
            if not runs_nothing:
                print_ending(graph)
            return 0
        print_remarks(graph)
        decayed = _print_answers(json.loads(graph.layout.summary.read_bytes()))
        print(f"\nThe report is at {graph.layout.page.absolute()}")
    return DECAYED if decayed and fail_on_decay else 0


def _print_answers(summary: dict[str, Any]) -> bool:
    """Returns whether any model has decayed."""
    tones = set()
    if summary["simulated"]:
        print("\nAll of this is simulated data.")
    for task, answers in summary["tasks"].items():
        print(f"\n{task}")
        for answer in filter(lambda answer: answer["headline"], answers):
            lines = (wrapped(line, 4) for line in answer["text"].splitlines())
            print(f"  {answer['question']}", *lines, sep="\n")
            tones.add(answer["tone"])
    return "decayed" in tones
