"""Which jobs a run needs. Snakemake is shown only these, so the times of files decide nothing.

A job waits only for inputs that have yet to be made. A file that is made again under the same
digest, as after damage or for another selection of columns, therefore reruns nothing else.
"""

from collections.abc import Collection, Iterable
from functools import cache

from ehrdrift.plan.graph import Graph
from ehrdrift.plan.publishing import is_current, is_published
from ehrdrift.plan.steps import Step


class Schedule:
    def __init__(self, graph: Graph, forced: Collection[str]) -> None:
        """`forced` are the rules and files that the user wants made again."""
        self.graph = graph
        self.producers = {path: s for s in graph.steps.values() for path in s.outputs.values()}
        self.forced: set[Step] = set()
        """Their steps, and all that follow."""
        for step in graph.steps.values() if forced else ():
            named = any(name in forced for name in (step.rule, *step.outputs.values()))
            if named or any(self.producers[path] in self.forced for path in step.inputs):
                self.forced.add(step)
        self._is_stored = cache(Step.is_stored)
        self._is_published = cache(lambda step: is_published(graph.layout, step))

    def missing(self, paths: Iterable[str]) -> list[str]:
        """Those that a job has to make, whether they are absent, damaged or forced."""
        return [path for path in paths if not self._is_ready(path)]

    def is_finished(self) -> bool:
        return not self.forced and is_current(self.graph)

    def _is_ready(self, path: str) -> bool:
        step = self.producers[path]
        if step in self.forced:
            return False
        return (path in step.results and self._is_published(step)) or self._is_stored(step)
