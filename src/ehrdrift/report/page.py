"""Writes report.html and summary.json, from the tables and figures alone."""

from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, validate_call
from pydantic_core import to_json

from ehrdrift.identifiers import WITHHELD, is_personal_value
from ehrdrift.registry import ANALYSES, load
from ehrdrift.report.brief.answers import brief
from ehrdrift.report.brief.glance import glance
from ehrdrift.report.leaks import ADVICE, leak_warnings
from ehrdrift.report.methods import methods
from ehrdrift.report.parts import Section, TaskResults
from ehrdrift.report.sections import attrition, going_live
from ehrdrift.report.size import within_limit
from ehrdrift.report.small_cells import read_shareable
from ehrdrift.study.study import Study

PACKAGES = ("ehrdrift", "duckdb", "numpy", "scikit-learn", "scipy", "snakemake")


class TaskFiles(BaseModel):
    attrition: Path
    tables: dict[str, dict[str, Path]]
    figures: dict[str, Path]

    def read(self, study: Study, name: str) -> TaskResults:
        tables = {
            analysis: {table: read_shareable(path) for table, path in paths.items()}
            for analysis, paths in self.tables.items()
        }
        return TaskResults(study, name, read_shareable(self.attrition), tables, self.figures)


@validate_call
def write_report(*, study: Study, results: dict[str, TaskFiles], page: Path, summary: Path) -> None:
    tasks = [files.read(study, name) for name, files in results.items()]
    description, *analyses = (load(ANALYSES[name].section) for name in tasks[0].tables)
    found = {
        part: {task.name: list(part.answers(task)) for task in tasks}
        for part in (going_live, *analyses, description)
    }
    details = {task.name: [a for own in found.values() for a in own[task.name]] for task in tasks}
    briefs = {task.name: brief(task, details[task.name]) for task in tasks}
    leaks = [leak for task in tasks for leak in leak_warnings(task)]
    sections = [
        Section(part.HEADING, found.get(part, {}), list(part.exhibits(tasks)))
        for part in (*analyses, description, attrition)
    ]
    used = ["torch" if m.neural else m.type for m in study.models.values() if m.neural or m.boosted]
    used += ["torch"] if study.analyses.adaptation else []
    versions = {package: version(package) for package in (*PACKAGES, *used)}
    environment = Environment(
        loader=PackageLoader("ehrdrift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    render = partial(
        environment.get_template("page.html").render,
        study=study,
        leaks=leaks,
        leak_advice=ADVICE,
        warnings=found[going_live][tasks[0].name],
        briefs=briefs,
        glances={task.name: glance(task, details[task.name]) for task in tasks},
        methods=methods(study),
        versions=versions,
    )
    filled = [own for own in sections if own.exhibits or any(own.answers.values())]
    html = within_limit(lambda shown: render(sections=shown), filled)
    page.write_text(html, encoding="utf-8", newline="\n")
    document: dict[str, Any] = {
        "stale": False,
        "simulated": study.simulated,
        "leaks": leaks,
        "tasks": {
            task: [_shortened(asdict(answer)) for answer in own + briefs[task]]
            for task, own in details.items()
        },
        "study": _without_identifiers(study.model_dump(mode="json", exclude_none=True)),
        "seed": study.seed,
        "versions": versions,
    }
    summary.write_bytes(to_json(document, indent=2, inf_nan_mode="null") + b"\n")


def _shortened(facts: Any) -> Any:
    """To the page's three decimals: all the digits of an AUROC give away the counts behind it."""
    if isinstance(facts, dict):
        return {name: _shortened(value) for name, value in facts.items()}
    if isinstance(facts, list):
        return list(map(_shortened, facts))
    return round(facts, 3) if isinstance(facts, float) else facts


def _without_identifiers(settings: Any, key: str = "") -> Any:
    """SQL often names the patients that it leaves out, and so can `missing` or a list of codes."""
    if isinstance(settings, dict):
        return {name: _without_identifiers(value, name) for name, value in settings.items()}
    if isinstance(settings, list):
        return [_without_identifiers(value) for value in settings]
    is_private = isinstance(settings, str) and (key == "query" or is_personal_value(settings))
    return WITHHELD if is_private else settings
