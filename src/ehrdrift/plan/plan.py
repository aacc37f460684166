"""Every job of a study. The study file alone fixes them; the data is read only for its checksum."""

from pathlib import Path

from ehrdrift.plan.code import template_digest
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.steps import Step
from ehrdrift.plan.task import TaskPlan
from ehrdrift.registry import ANALYSES, EVENT_SOURCES
from ehrdrift.study.data import FlatFiles, MedsData, SimulatedData, TableData
from ehrdrift.study.simulation import Hospital
from ehrdrift.study.study import Study


class Plan:
    def __init__(self, study: Study, scripts: Path) -> None:
        self.study, self.graph = study, Graph(study.output, scripts)
        stored = self._records()
        self.report = self._report(
            [TaskPlan(self.graph, study, name, stored) for name in study.tasks]
        )

    def _records(self) -> Step:
        data = self.study.data
        after, files = [], []
        if isinstance(data, SimulatedData):
            hospital = data.model_dump(mode="json", include=set(Hospital.model_fields))
            after = [self.graph.add("simulate", {}, {"hospital": hospital}, {})]
        else:
            files = data.files()
        watched = files + (data.queried_files() if isinstance(data, FlatFiles) else [])
        if isinstance(data, MedsData):
            watched += data.anchor_files() + data.dictionary_files()
            self.graph.in_place = list(map(str, watched))
        if isinstance(data, TableData):
            used = {"columns": self.study.used_columns}
            return self.graph.add("table", {}, {"data": data}, {}, files=watched, selection=used)
        paths = {"files": files or [Path(after[0].output)]}
        source = EVENT_SOURCES[data.format]
        return self.graph.add(
            "events", {}, {"data": data.unsharded}, paths, after, watched, [source]
        )

    def _report(self, tasks: list[TaskPlan]) -> Step:
        results = {
            task.name: {
                "attrition": task.cohort.outputs["attrition"],
                "tables": {name: step.outputs for name, step in task.tables.items()},
                "figures": {name: step.output for name, step in task.figures.items()},
            }
            for task in tasks
        }
        shown = [(task.cohort, *task.tables.values(), *task.figures.values()) for task in tasks]
        return self.graph.add(
            "report",
            {},
            {"study": self.study},
            {"results": results},
            after=[step for steps in shown for step in steps],
            selected=[ANALYSES[name].section for name in tasks[0].tables],
            salt=template_digest(),
        )
