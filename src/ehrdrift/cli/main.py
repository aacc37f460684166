"""The `ehrdrift` command. Each subcommand imports only what it uses."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import ehrdrift
from ehrdrift.cli.exits import FAILED, INTERRUPTED, MISUSED, UsageError
from ehrdrift.errors import StudyError
from ehrdrift.jobs import Interruption
from ehrdrift.scratch import replace_unwritable_caches
from ehrdrift.study.encodings import Encoding


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    Interruption.watch()
    replace_unwritable_caches()
    try:
        if options.command == "init":
            from ehrdrift.cli.init import init

            init(options.data, options.output, options.encoding, options.sheet)
        elif options.command == "check":
            from ehrdrift.cli.check import check

            check(options.study)
        else:
            from ehrdrift.cli.run import run

            return run(rest, options.fail_on_decay)
    except StudyError as error:
        print(f"ehrdrift: {error}", file=sys.stderr)
        return FAILED
    except UsageError as error:
        print(f"ehrdrift: {str(error).rstrip('.')}. See `snakemake --help`.", file=sys.stderr)
        return MISUSED
    except BrokenPipeError:  # as under `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (Exception, KeyboardInterrupt):
        if Interruption.happened:
            return INTERRUPTED
        raise
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ehrdrift", description=ehrdrift.__doc__)
    parser.add_argument("--version", action="version", version=version("ehrdrift"))
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="look at a table or folder, and propose a study file")
    init.add_argument("data", metavar="DATA", help="a file, a pattern of files, or a folder")
    init.add_argument(
        "-o", "--output", type=Path, default=Path("study.yaml"), help="default: %(default)s"
    )
    init.add_argument(
        "--encoding", choices=get_args(Encoding), default="utf-8", help="default: %(default)s"
    )
    init.add_argument("--sheet", help="the sheet to read, in a workbook that has several")

    check = commands.add_parser("check", help="read a study's data and describe it; train nothing")
    check.add_argument("study", metavar="STUDY", type=Path, nargs="+", help="several are merged")

    run = commands.add_parser(
        "run",
        help="run a study to its report",
        usage="%(prog)s [STUDY ...] [--fail-on-decay] [Snakemake's flags]",
        description="Run a study file or, without one, a simulated demo. Other flags go to "
        "Snakemake, such as --cores 4, --dry-run, --config seed=1 and --profile slurm.",
        allow_abbrev=False,
    )
    run.add_argument(
        "--fail-on-decay", action="store_true", help="exit with 3 if a model has decayed"
    )
    return parser
