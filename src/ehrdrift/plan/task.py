"""The jobs of one task, from its cohort to its figures."""

from collections.abc import Iterable

from ehrdrift.analyses.batches import Batch, batches_by_model
from ehrdrift.plan.code import outside_digest
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.steps import Step
from ehrdrift.registry import ANALYSES, MODELS, OUTCOMES, load
from ehrdrift.study.calendar import parse_span
from ehrdrift.study.data import EventData
from ehrdrift.study.files import parquet_files
from ehrdrift.study.groups import Features, LookBack
from ehrdrift.study.study import Study
from ehrdrift.study.tasks import ColumnTask, LabelFileTask, OutcomeTask


class TaskPlan:
    def __init__(self, graph: Graph, study: Study, name: str, stored: Step) -> None:
        self.graph, self.study, self.name, self.stored = graph, study, name, stored
        self.task = self.study.tasks[name]
        self.records = stored.output
        self.cohort = self._cohort()
        self.blocks = {key: self._features(key) for key in self.study.blocks}
        analyses = ["description", *self.study.analyses.names]
        self.tables = {analysis: self._summarise(analysis) for analysis in analyses}
        self.figures = {
            analysis: self._figures(analysis, draw)
            for analysis in analyses
            if (draw := ANALYSES[analysis].figures)
        }

    def _cohort(self) -> Step:
        # Thinning belongs to training, so changing it leaves the cohort and its features alone.
        study, task = self.study, self.task.model_copy(update={"keep_negatives": 1.0})
        settings = {
            "name": self.name,
            "data": study.data.unsharded,
            "task": task,
            "seed": study.seed,
        }
        look_back = LookBack.of(list(study.blocks.values()))
        key = f"tasks.{self.name}.labels"
        definitions = (task, task.former) if isinstance(task, OutcomeTask) else ()
        return self.graph.add(
            "cohort",
            {"task": self.name},
            settings | {"timeline": study.timeline(self.name), "look_back": look_back},
            {"records": self.records},
            after=[self.stored],
            files=parquet_files(task.labels, key) if isinstance(task, LabelFileTask) else (),
            selected=[OUTCOMES[each.kind] for each in definitions if each],
        )

    def _features(self, key: str) -> list[Step]:
        data, blocks, is_group = self.study.data, self.study.blocks, key.startswith("groups.")
        taken = {}
        if isinstance(self.task, ColumnTask):
            # A group checks only those before it, so that a new last group reruns no other.
            earlier = list(blocks)[: list(blocks).index(key)] if is_group else []
            owner = f"tasks.{self.name}.{'onset' if self.task.onset else 'label'}"
            taken = {owner: Features(columns=self.task.label_columns)}
            taken |= {other: blocks[other] for other in earlier}
        settings = {"key": key, "data": data, "group": blocks[key], "taken": taken}
        return [
            self.graph.add(
                "features",
                {"task": self.name, "block": key, "shard": str(shard)},
                settings | {"exact": not is_group, "shard": shard},
                {"records": self.records, "samples": self.cohort.outputs["samples"]},
                after=[self.stored, self.cohort],
            )
            for shard in range(data.shards if isinstance(data, EventData) else 1)
        ]

    def _block_paths(self, keys: Iterable[str]) -> dict[str, list[str]]:
        return {key: [step.output for step in self.blocks[key]] for key in keys}

    def _fit(self, model: str, batch: Batch) -> Step:
        training = self.study.training(self.name, batch.model or self.study.models[model])
        imported = training.model.type not in MODELS
        earlier = [self._fit(model, other) for other in batch.after]
        paths = {
            "arrays": self.cohort.outputs["arrays"],
            "blocks": self._block_paths(batch.blocks),
            "earlier": [step.output for step in earlier],
            # It changes no result, so it stays out of the digest.
            "judged": self.study.analyses.decay is not None,
        }
        blocks = [step for key in batch.blocks for step in self.blocks[key]]
        return self.graph.add(
            "fit",
            {"task": self.name, "model": model, "batch": batch.name},
            {"training": training, "run": batch.run, "arguments": batch.arguments},
            paths,
            after=[self.cohort, *blocks, *earlier],
            selected=[batch.run, training.model.implementation],
            salt=outside_digest(training.model.type) if imported else "",
        )

    def _summarise(self, analysis: str) -> Step:
        package, study = ANALYSES[analysis].package, self.study
        planner = load(f"{package}.plan")
        fits = {
            model: {batch.name: self._fit(model, batch) for batch in batches}
            for model, batches in batches_by_model(analysis, study, self.name).items()
        }
        arguments = planner.arguments(study)
        blocks = planner.blocks(study) if hasattr(planner, "blocks") else []
        summarise = f"{package}.tables:summarise"
        settings = {"summarise": summarise, "arguments": arguments, "data": study.data.unsharded}
        paths = {
            "records": self.records,
            "samples": self.cohort.outputs["samples"],
            "arrays": self.cohort.outputs["arrays"],
            "blocks": self._block_paths(blocks),
            "fits": {m: {b: step.output for b, step in steps.items()} for m, steps in fits.items()},
        }
        return self.graph.add(
            f"summarise_{analysis}",
            {"task": self.name},
            settings | {"evaluation": study.evaluation},
            paths,
            after=[
                self.stored,
                self.cohort,
                *(step for key in blocks for step in self.blocks[key]),
                *(step for steps in fits.values() for step in steps.values()),
            ],
            selected=[summarise],
            salt=repr(list(fits)),
        )

    def _figures(self, analysis: str, module: str) -> Step:
        settings = {"draw": f"{module}:draw", "task": self.name, "simulated": self.study.simulated}
        dates = {name: parse_span(span)[0] for name, span in self.study.dates.items()}
        own, description = self.tables[analysis], self.tables["description"]
        return self.graph.add(
            "figures",
            {"task": self.name, "analysis": analysis},
            settings | {"dates": dates},
            {"tables": own.outputs, "periods": description.outputs["periods"] if dates else None},
            after=[own, description] if dates else [own],
            selected=[module],
        )
