"""Takes the jobs that `check` does not run as far as their refusals, in those jobs' own code."""

import io
import warnings
from collections import UserDict, defaultdict
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from typing import Any, NoReturn

from ehrdrift.analyses.attributes import subgroup_masks
from ehrdrift.analyses.attribution.scores import PERIOD_KEY
from ehrdrift.analyses.job import require_usable
from ehrdrift.analyses.target import target_period
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.features.block import Block
from ehrdrift.models.fits import fit_without, held_out_draws
from ehrdrift.models.trainer import Trainer
from ehrdrift.models.trial import try_fit
from ehrdrift.plan.graph import Graph
from ehrdrift.registry import load
from ehrdrift.sources.records import Records
from ehrdrift.study.models import Training
from ehrdrift.study.study import Study

Job = dict[str, Any]
"""The arguments of a `fit` step."""


def rehearse_fits(graph: Graph, task: str, cohort: Cohort, blocks: Mapping[str, Block]) -> None:
    """A batch that builds on another's results is refused for nothing that the other is not."""
    by_model: dict[str, list[Job]] = defaultdict(list)
    for (rule, wildcards), step in graph.steps.items():
        if rule == "fit" and ("task", task) in wildcards and not step.arguments["earlier"]:
            by_model[repr(step.arguments["training"])].append(step.arguments)
    # In a run, what the libraries print and warn of goes to the jobs' logs.
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        for jobs in by_model.values():
            training = Training.model_validate(jobs[0]["training"])
            require_usable(cohort, training, jobs[0]["judged"])
            _rehearse_model(jobs, Trainer(training, cohort, blocks))


def rehearse_summaries(study: Study, cohort: Cohort, records: Records) -> None:
    """`records` must be open on the cohort's samples."""
    attribution = study.analyses.attribution
    if attribution:
        target_period(cohort, study.reference, attribution.period, PERIOD_KEY)
    trains = not all(model.given for model in study.models.values())
    if study.analyses.decay or (attribution and trains):
        for subgroup in study.subgroups:
            subgroup_masks(records, subgroup)


def _rehearse_model(jobs: list[Job], trainer: Trainer) -> None:
    training, cohort = trainer.training, trainer.cohort
    # Attribution has thousands of subsets. The widest and the narrowest stand for them all.
    subsets = [tuple(job["blocks"]) for job in jobs]
    for groups in dict.fromkeys([max(subsets, key=len), min(subsets, key=len)]):
        for job in jobs:
            if tuple(job["blocks"]) == groups:
                _run_until_training(job, training, cohort)
        try_fit(trainer, fit_without(held_out_draws(training)[0], groups, cohort.training))


def _run_until_training(job: Job, training: Training, cohort: Cohort) -> None:
    """A batch chooses its periods and rows, or refuses to, before it asks for any features."""
    with suppress(_FeaturesWanted):
        withheld = _Withheld(job["blocks"])
        load(job["run"])(Trainer(training, cohort, withheld), **job["arguments"])


class _FeaturesWanted(Exception):
    pass


class _Withheld(UserDict[str, Any]):
    def __getitem__(self, group: str) -> NoReturn:
        raise _FeaturesWanted
