"""`ehrdrift run`: the workflow through Snakemake, and then its answers."""

import atexit
import io
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import chdir, redirect_stderr
from pathlib import Path
from typing import Any

from snakemake import cli
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from ehrdrift.cli import progress
from ehrdrift.cli.printing import wrapped
from ehrdrift.errors import StudyError
from ehrdrift.plan.closing import is_current, print_ending, print_remarks
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import ROOT, SCRIPTS, study_or_demo

FAILED, DECAYED = 1, 3
# These print what Snakemake knows, and run nothing.
ONLY_SHOW = ("dryrun", "dag", "rulegraph", "filegraph", "summary", "lint", "list_rules")


def run(flags: list[str], fail_on_decay: bool) -> int:
    parser, options = _parse(flags)
    folder = Path(options.directory or ".").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        plan = Plan(
            study_or_demo(options.configfile or [], cli.parse_config(options.config)), SCRIPTS
        )
    only_shows = any(getattr(options, flag) for flag in ONLY_SHOW)
    if not (only_shows or options.logger or options.verbose):
        LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_ehrdrift", progress)
        options.logger = ["ehrdrift"]
    finished = cli.args_to_api(options, parser)
    atexit.unregister(print_ending)  # the workflow's own, which would come after the answers
    if not finished or only_shows:
        return 0 if finished else FAILED
    with chdir(folder):
        summary, page = (Path(plan.report.outputs[name]) for name in ("summary", "page"))
        if not is_current(plan.report):
            return 0  # as after `--until`
        print_remarks(plan.graph, plan.report)
        decayed = _print_answers(json.loads(summary.read_bytes()))
        print(f"\nThe report is at {page.absolute()}")
    return DECAYED if decayed and fail_on_decay else 0


def _parse(flags: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Snakemake's parser knows which flags take values, so it finds the study files too."""
    bundled = dict.fromkeys(("slurm", "profiles/slurm"), ROOT / "profiles/slurm")
    flags = [
        str(bundled.get(flag, flag)) if before == "--profile" and not Path(flag).exists() else flag
        for before, flag in zip(["", *flags], flags, strict=False)
    ]
    ours = ["--snakefile", ROOT / "Snakefile", "--workflow-profile", ROOT / "profiles/default"]
    try:
        with redirect_stderr(io.StringIO()) as said:  # it announces the profiles
            parser, options = cli.parse_args([*map(str, ours), *flags])
    except SystemExit:
        complaint = "".join(said.getvalue().splitlines()[-1:]).partition("error: ")[2]
        print(f"ehrdrift: {complaint}. See `snakemake --help`.", file=sys.stderr)
        raise
    studies = [Path(file).resolve() for file in (*options.targets, *(options.configfile or ()))]
    if absent := [file for file in studies if not file.is_file()]:
        raise StudyError(f"there is no study file '{absent[0]}'. `ehrdrift init` writes one.")
    options.targets, options.configfile = [], studies or None
    if options.cores is None and options.jobs is None:
        options.cores = cli.parse_cores("all")
    return parser, options


def _print_answers(summary: dict[str, Any]) -> bool:
    """Returns whether any model has decayed."""
    tones = set()
    if summary["simulated"]:
        print("\nAll of this is simulated data.")
    for task, answers in summary["tasks"].items():
        print(f"\n{task}")
        for answer in filter(lambda answer: answer["headline"], answers):
            several = answer["model"] and len(summary["study"]["models"]) > 1
            model = f" ({answer['model']})" if several else ""
            print(f"  {answer['question']}{model}\n{wrapped(answer['text'], 4)}")
            tones.add(answer["tone"])
    return "decayed" in tones
