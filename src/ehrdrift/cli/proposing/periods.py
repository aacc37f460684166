"""Periods and a training window that `check` accepts, found by building the study's cohort."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from ehrdrift import storage
from ehrdrift.analyses.job import require_usable
from ehrdrift.analyses.target import target_period
from ehrdrift.cli.proposing.writing import DOUBT, doubted
from ehrdrift.cohorts.cohort import Cohort, Rows
from ehrdrift.errors import StudyError
from ehrdrift.plan.direct import run_directly
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import SCRIPTS
from ehrdrift.study.data import FlatFiles, SimulatedData, TableData
from ehrdrift.study.reading import StudyLoader, validate_study
from ehrdrift.study.study import Study

PERIODS = ("year", "quarter", "half", "month", "{years: 2}", "{years: 3}", "{years: 5}")
"""In order of preference."""
MOST_BYTES = 200_000_000  # of MEDS, MIMIC or OMOP: the events of more take minutes to store
YEARS = "periods: year  # or half, quarter, month"
TRAINING = "# train_until: 2019  # the last year to train on; by default, the first period"
SHIFTED = (
    f"# {DOUBT} the dates lie far in the future, so they were shifted and cannot show drift.",
    "analyses: {}  # describes the cohort, and trains nothing. Remove it once the dates are real",
)


def period_lines(draft: Sequence[str]) -> list[str]:
    """The lines that complete a study file with one task."""
    study = None
    try:
        study = _study(draft)
        if not study.analyses.names:
            return []
        if not _is_too_large(study):
            with TemporaryDirectory(prefix="ehrdrift-") as folder:
                return _counted(study, draft, Path(folder))
        cause = "there is too much data to count the outcomes here"
    except StudyError:  # its fix needs the study file, and its message may quote a cell
        cause = "the outcomes cannot be counted yet"
    doubt = f"# {DOUBT} {cause}. `ehrdrift check` says what must change, if anything."
    return [doubt, TRAINING] if study and study.data.anchored else [doubt, YEARS, TRAINING]


def _study(lines: Sequence[str]) -> Study:
    return validate_study(yaml.load("\n".join(lines), StudyLoader))


def _is_too_large(study: Study) -> bool:
    if isinstance(study.data, FlatFiles | SimulatedData):  # the proposal has read all of those
        return False
    return sum(file.stat().st_size for file in study.data.files()) > MOST_BYTES


def _counted(study: Study, draft: Sequence[str], folder: Path) -> list[str]:
    cohort = _cohort(study, folder, ("table", "events", "cohort"))
    if cohort.shifted:
        return list(SHIFTED)
    if lines := _training_lines(study, cohort):
        return lines if study.data.anchored else [YEARS, *lines]
    for periods in PERIODS[1:]:
        with suppress(StudyError):  # the dates are too coarse for such periods
            other = _study([*draft, f"periods: {periods}"])
            if lines := _training_lines(other, _cohort(other, folder, ("cohort",))):
                return [f"periods: {periods}  # years would leave too little to compare", *lines]
    found = cohort.count(cohort.select(Rows(range(len(cohort.periods)))))
    return [
        f"# {DOUBT} {found.positive:,} patients with the outcome and {found.negative:,} without "
        "are too few, or too close in time, to compare periods.",
        *(["# Labels were set aside: see `followed_until` above."] * bool(cohort.set_aside.any())),
        "analyses: {}  # describes the cohort, and trains nothing. Remove it once there are more",
    ]


def _cohort(study: Study, folder: Path, rules: Sequence[str]) -> Cohort:
    # A table's groups change no sample, so their columns need not be stored.
    groups = {} if isinstance(study.data, TableData) else study.groups
    bare = {"output": folder, "groups": groups, "analyses": type(study.analyses)()}
    graph = Plan(study.model_copy(update=bare), SCRIPTS).graph
    run_directly(graph, rules.__contains__)
    [task] = study.tasks
    return storage.load(Cohort, Path(graph.step("cohort", {"task": task}).outputs["arrays"]))


def _training_lines(study: Study, cohort: Cohort) -> list[str]:
    """For the shortest window that suffices, if it leaves a later period that can be judged."""
    [task], [model] = study.tasks, study.models.values()
    for longer in _windows(cohort):
        with suppress(StudyError):
            require_usable(longer, study.training(task, model), judged=True)
            if target_period(longer, study.reference, None, "") is None:
                return []
            if len(longer.training) == 1:
                return [TRAINING]
            last = longer.periods[longer.training[-1]]
            until = last.last_day.year if study.periods.years else last.label
            doubt = "the first period alone has too few outcomes"
            return [doubted(f"train_until: {until}", doubt)]
    return []


def _windows(cohort: Cohort) -> Iterator[Cohort]:
    for count in range(1, len(cohort.periods)):
        periods = (replace(p, training=place < count) for place, p in enumerate(cohort.periods))
        yield replace(cohort, periods=tuple(periods))
