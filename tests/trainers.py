"""Trainers on the groups of `drifting_table`."""

from importlib.util import find_spec

import pytest

from ehrdrift.models.fits import fit_without
from ehrdrift.models.trainer import Trainer
from ehrdrift.study.models import Training
from ehrdrift.study.networks import WIDTHS
from studies import run_study, table_study

GROUPS = ("steady", "fragile", "noise")
NETWORKS = list(WIDTHS)
NO_TORCH = "torch is not installed: pip install -e '.[neural]'"
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason=NO_TORCH)


def prepared(folder, table):
    return run_study(folder, **table_study(folder, table, analyses={}))


def training(kind, params=None, options=None, **changes):
    shared = {"refits": 5, "reference": "held_out", "device": "cpu", "seed": 0} | changes
    return Training(model={"type": kind, "params": params or {}} | (options or {}), **shared)


def trainer_of(run, kind, params=None, options=None, **changes):
    blocks = {name: run.block(name) for name in GROUPS}
    return Trainer(training(kind, params, options, **changes), run.arrays(), blocks)


def first_fit(trainer, groups=GROUPS):
    return trainer.train(fit_without((0.0, 0.2), groups, trainer.cohort.training))


def scores_in(trainer, period, groups=GROUPS):
    return trainer.predict(first_fit(trainer, groups), trainer.cohort.in_period(period))
