"""Runs planned jobs one after another in this process, where starting each would cost more."""

import runpy
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

from ehrdrift.errors import StudyError
from ehrdrift.jobs import take_errors
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.publishing import publish


def run_directly(graph: Graph, wanted: Callable[[str], bool]) -> None:
    """Every job whose rule is `wanted`, whether or not its files exist. It takes no lock."""
    for (rule, _), step in graph.steps.items():
        if not wanted(rule):
            continue
        for path in step.outputs.values():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        snakemake = SimpleNamespace(
            params=SimpleNamespace(arguments=step.arguments, errors=str(graph.layout.errors)),
            output=step.outputs,
            log=[str(graph.layout.output / "job.log")],
        )
        script = graph.scripts / f"{rule.partition('_')[0]}.py"
        try:
            runpy.run_path(str(script), {"snakemake": snakemake})
        except SystemExit as stop:
            raise StudyError("\n".join(take_errors(graph.layout.errors)) or str(stop)) from None
    publish(graph)
