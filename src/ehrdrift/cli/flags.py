"""The flags of `ehrdrift run`. Snakemake's parser knows which take values, so it reads them all."""

import io
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stderr
from pathlib import Path

from snakemake import cli
from snakemake.exceptions import CliException

from ehrdrift.cli.exits import UsageError
from ehrdrift.errors import StudyError
from ehrdrift.plan.workflow import ROOT

OURS = ("--snakefile", ROOT / "Snakefile", "--workflow-profile", ROOT / "profiles/default")
BUNDLED = dict.fromkeys(("slurm", "profiles/slurm"), ROOT / "profiles/slurm")


def parse_flags(flags: list[str]) -> tuple[ArgumentParser, Namespace]:
    flags = [
        str(BUNDLED.get(flag, flag)) if before == "--profile" and not Path(flag).exists() else flag
        for before, flag in zip(["", *flags], flags, strict=False)
    ]
    try:
        with redirect_stderr(io.StringIO()) as said:  # it announces the profiles
            parser, options = cli.parse_args([*map(str, OURS), *flags])
        _require_no_swallowed_study(options)
        cli.parse_config(options.config)
    except (CliException, ValueError) as error:
        raise UsageError(str(error)) from None
    except SystemExit as stop:
        if not stop.code:
            raise
        complaint = said.getvalue().rpartition("error: ")[2].strip()
        raise UsageError(complaint or "Snakemake refused the flags") from None
    studies = [Path(file).resolve() for file in (*options.targets, *(options.configfile or ()))]
    if absent := [file for file in studies if not file.is_file()]:
        raise StudyError(f"there is no study file '{absent[0]}'. `ehrdrift init` writes one.")
    if options.directory and not Path(options.directory).is_dir():
        raise UsageError(f"--directory: there is no folder '{options.directory}'")
    options.targets, options.configfile = [], studies
    if options.cores is None and options.jobs is None:
        options.cores = cli.parse_cores("all")
    return parser, options


def _require_no_swallowed_study(options: Namespace) -> None:
    """Or `--until cohort study.yaml` would run the demo."""
    for name, values in vars(options).items():
        if isinstance(values, list | set) and name not in ("targets", "configfile", "profile"):
            for value in map(str, values):
                if value.endswith((".yaml", ".yml")) and "=" not in value:
                    raise UsageError(f"put the study file '{value}' before the flags")
