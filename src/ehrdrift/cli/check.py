"""`ehrdrift check`: what a study would be trained on, and whether a run would refuse it."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ehrdrift import storage
from ehrdrift.cli.fit_counts import count_fits
from ehrdrift.cli.printing import counted, line_width, percentage, some_of, wrapped
from ehrdrift.cli.rehearsal import rehearse_fits, rehearse_summaries
from ehrdrift.cli.usage import Usage, coverage_by_period, usage_of
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.features.block import Block
from ehrdrift.plan.direct import run_directly
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.publishing import require_room
from ehrdrift.plan.workflow import SCRIPTS
from ehrdrift.report.brief.answers import set_aside
from ehrdrift.report.leaks import ADVICE, leak_warnings
from ehrdrift.report.page import TaskFiles
from ehrdrift.report.parts import TaskResults
from ehrdrift.sources.records import open_records
from ehrdrift.study.reading import read_study
from ehrdrift.study.study import Study

RULES = ("simulate", "table", "events", "cohort", "features", "summarise_description")
MOST_THREADS, MOST_MATCHED, MOST_UNUSED = 4, 12, 400
PERIOD_COLUMNS = {
    "period": "Period",
    "patients": "Patients",
    "samples": "Samples",
    "labelled": "Labelled",
    "positives": "Outcomes",
}


def check(files: Sequence[Path]) -> None:
    study = read_study(files)
    require_room(Plan(study, SCRIPTS).graph)
    os.environ.setdefault("OMP_NUM_THREADS", str(min(os.cpu_count() or 1, MOST_THREADS)))
    with TemporaryDirectory(prefix="ehrdrift-") as folder:
        graph = Plan(study.model_copy(update={"output": Path(folder)}), SCRIPTS).graph
        run_directly(graph, RULES.__contains__)
        steps = {name: graph.step("cohort", {"task": name}) for name in study.tasks}
        cohorts = {n: storage.load(Cohort, Path(s.outputs["arrays"])) for n, s in steps.items()}
        for name, cohort in cohorts.items():
            description = graph.step("summarise_description", {"task": name})
            task = TaskFiles(
                attrition=steps[name].outputs["attrition"],
                tables={"description": description.outputs},
                figures={},
            ).read(study, name)
            _print_task(task, coverage_by_period(cohort, _blocks(study, graph, name, cohort)))
        stored = Path(description.arguments["records"])
        with open_records(study.data, stored) as records:
            _print_usage(usage_of(study, records))
        # The description comes first, as it often shows what is behind a refusal.
        for name, cohort in cohorts.items():
            rehearse_fits(graph, name, cohort, _blocks(study, graph, name, cohort))
            with open_records(study.data, stored, Path(steps[name].outputs["samples"])) as records:
                rehearse_summaries(study, cohort, records)
    _print_fits(count_fits(study, cohorts))
    print(f"\nNext: ehrdrift run {' '.join(map(str, files))}")


def _blocks(study: Study, graph: Graph, task: str, cohort: Cohort) -> dict[str, Block]:
    shards: dict[str, list[Path]] = {key: [] for key in study.blocks}
    for (rule, wildcards), step in graph.steps.items():
        if rule == "features" and ("task", task) in wildcards:
            shards[step.arguments["key"]].append(Path(step.output))
    return {key: Block.from_shards(paths, cohort.patient) for key, paths in shards.items()}


def _print_task(task: TaskResults, coverage: pd.DataFrame) -> None:
    print(f"Task {task.name}{' (simulated data)' if task.study.simulated else ''}")
    _print_periods(task)
    _print_coverage(coverage)
    lost = -task.attrition.samples.diff()
    for step, count in zip(task.attrition.step[lost > 0], lost[lost > 0], strict=True):
        print(wrapped(f"{counted(int(count), 'sample')} left out by the step: {step}", 2))
    ignored = task.attrition.step[task.attrition.step.str.startswith("ignoring")]
    rows = task.tables["description"]["rows"].dropna(subset="left_out").itertuples()
    for line in (
        *(f"The outcome was found while {step}." for step in ignored),
        *(f"{counted(r.rows, 'row')} of {r.source} left out: {r.left_out}" for r in rows),
        *set_aside(task, lambda labels, _: f"{labels:,}"),
    ):
        print(wrapped(line, 2))
    for group in task.tables["description"]["groups"].query("samples == 0 and not absent").group:
        print(wrapped(f"No sample has any feature of the group {group}.", 2))
    leaks = [f"Possible leak: {leak['text']}" for leak in leak_warnings(task)]
    none = ["The leak check named no feature."] if task.study.groups else []
    for line in [*leaks, ADVICE] if leaks else none:
        print(wrapped(line, 2))
    print()


def _print_periods(task: TaskResults) -> None:
    periods = task.tables["description"]["periods"]
    if periods.shifted.any():
        samples, outcomes = int(periods.samples.sum()), int(periods.positives.sum())
        print("  The dates are shifted, so periods mean nothing.")
        print(f"  In all: {counted(samples, 'sample')} and {counted(outcomes, 'outcome')}.")
        return
    shown = periods[list(PERIOD_COLUMNS)].rename(columns=PERIOD_COLUMNS)
    shown["Rate"] = (periods.positives / periods.labelled).map("{:.1%}".format, "ignore").fillna("")
    # Training and verdicts count patients, and one can have many positive samples.
    if (periods.positive_patients != periods.positives).any():
        shown[" Patients with one"] = periods.positive_patients
    trains = not all(model.given for model in task.study.models.values())
    role = "training" if trains or task.study.reference == "first_period" else "reference"
    shown[""] = periods.training.map({True: role, False: ""})
    shown = shown.map(lambda cell: f"{cell:,}" if pd.api.types.is_integer(cell) else cell)
    for line in shown.to_string(index=False, col_space=9).splitlines():
        print(line.rstrip())


def _print_coverage(coverage: pd.DataFrame) -> None:
    if coverage.empty:
        return
    print("\n  Samples with any feature of each group:")
    shown = coverage.map(percentage).rename_axis(columns="Period")
    # pandas folds a wide table, and marks each fold with a backslash.
    for line in shown.to_string(col_space=9, line_width=line_width() - 3).splitlines():
        print(f"   {line}".rstrip(" \\"))
    print()


def _print_usage(usage: Usage) -> None:
    for group, names in usage.matched.items():
        print(f"Group {group}: {counted(len(names), usage.noun)}")
        print(wrapped(some_of(names, MOST_MATCHED), 2))
    print(f"\nIn no group: {counted(len(usage.unused), usage.noun)}")
    unused = usage.unused
    if usage.noun == "code":
        families = Counter(code.partition("//")[0] for code in unused).most_common()
        unused = [name if count == 1 else f"{name} ({count:,})" for name, count in families]
    if unused:
        print(wrapped(some_of(unused, MOST_UNUSED), 2))


def _print_fits(fits: Counter[str]) -> None:
    parts = ", ".join(f"{count:,} for {analysis}" for analysis, count in fits.items())
    print(f"\nFits: at most {fits.total():,} ({parts})" if fits else "\nFits: none")
