"""Runs Snakemake with `probes/sitecustomize.py` in every job."""

import json
import os
import subprocess
import sys

import yaml

from checkouts import Checkout
from studies import ROOT


class Probed(Checkout):
    def start(self, study, *flags):
        (self.root / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
        paths = [self.root / "src", ROOT / "tests/probes", os.environ.get("PYTHONPATH", "")]
        # The limits under test must come from the workflow, not from conftest.py.
        inherited = {name: text for name, text in os.environ.items() if "THREADS" not in name}
        with (self.root / "printed.txt").open("w") as printed:
            return subprocess.Popen(
                [sys.executable, "-m", "snakemake", *flags, "--configfile", "study.yaml"],
                cwd=self.root,
                env=inherited | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
                stdout=printed,
                stderr=subprocess.STDOUT,
            )

    def finish(self, process, status=0):
        assert process.wait(timeout=600) == status, self.printed[-3000:]

    @property
    def printed(self):
        return (self.root / "printed.txt").read_text()

    @property
    def jobs(self):
        return [json.loads(file.read_text()) for file in self.root.glob("probed/*.json")]


def assert_within_threads(jobs, libraries):
    assert {name for job in jobs for name in job["pools"]} >= libraries
    for job in jobs:
        assert max(job["pools"].values(), default=1) <= job["threads"], job
        assert job["threads"] > 1 or job["seconds_in_other_threads"] < 0.1, job
