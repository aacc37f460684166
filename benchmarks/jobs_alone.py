"""Runs the jobs of some rules one after another in this process, without Snakemake.

python jobs_alone.py study.yaml RULE...
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from ehrdrift.plan.plan import Plan
from ehrdrift.study.reading import read_study

SCRIPTS = Path(__file__).resolve().parents[1] / "workflow/scripts"


class Outputs(dict):
    """As Snakemake's: its names unpack with `**`, but a loop over it gives the paths."""

    def __iter__(self):
        return iter(self.values())


def run_jobs(study: Path, rules: list[str]) -> None:
    plan = Plan(read_study([study], {}), SCRIPTS)
    for (rule, _), step in plan.graph.steps.items():
        if rule not in rules:
            continue
        for path in step.outputs.values():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        snakemake = SimpleNamespace(
            params=SimpleNamespace(arguments=step.arguments, errors=str(plan.graph.layout.errors)),
            input=step.inputs,
            output=Outputs(step.outputs),
            log=[str(plan.study.output / "job.log")],
        )
        runpy.run_path(str(SCRIPTS / f"{rule.partition('_')[0]}.py"), {"snakemake": snakemake})


if __name__ == "__main__":
    run_jobs(Path(sys.argv[1]), sys.argv[2:])
