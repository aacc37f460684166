"""Runs the real `snakemake` on a private copy of the workflow, whose code a test may edit."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from studies import ROOT

PARTS = ("Snakefile", "rules", "workflow", "profiles", "envs", "config", "src")


@dataclass
class Checkout:
    root: Path

    @classmethod
    def copied_to(cls, root):
        for part in PARTS:
            copy = shutil.copytree if (ROOT / part).is_dir() else shutil.copy2
            copy(ROOT / part, root / part)
        return cls(root)

    def command(self, study, *flags, cores=2, name="study"):
        """With no study, the demo."""
        if study is not None:
            text = study if isinstance(study, str) else yaml.safe_dump(study, sort_keys=False)
            (self.root / f"{name}.yaml").write_text(text)
            flags = (*flags, "--configfile", f"{name}.yaml")
        return [sys.executable, "-m", "snakemake", "--cores", str(cores), *flags]

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.root / "src")}

    def snakemake(self, study, *flags, **options):
        return subprocess.run(
            self.command(study, *flags, **options),
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, study, *flags, **options):
        finished = self.snakemake(study, *flags, **options)
        assert finished.returncode == 0, finished.stdout[-3000:]
        return finished.stdout

    def scheduled(self, study, **options):
        """The jobs of a dry run, as `rule/wildcard/...`, without digests or bookkeeping."""
        jobs = set()
        printed = self.run(study, "--dry-run", **options)
        for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", printed, re.M):
            wildcards = "".join(re.findall(r"wildcards: (.*)", body))
            values = re.findall(r"\b(?!digest)\w+=([^,]+)", wildcards)
            if rule != "all":
                jobs.add("/".join([rule, *values]))
        return jobs
