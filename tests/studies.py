"""Runs a study's jobs in this process, which is much quicker than through Snakemake."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

from ehrdrift import storage
from ehrdrift.cohorts.cohort import Cohort
from ehrdrift.features.block import Block
from ehrdrift.plan.direct import run_directly
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import SCRIPTS
from ehrdrift.study.reading import validate_study
from ehrdrift.tables import read_table

ROOT = Path(__file__).parents[1]


def open_data(name):
    """A public data set that is kept beside the repository, not in it."""
    folder = ROOT.parent / "shared/data" / name
    if not folder.is_dir():
        pytest.skip(f"the public data set {name} is not at {folder}")
    return folder


@dataclass
class Run:
    plan: Plan

    @property
    def output(self):
        return self.plan.study.output

    @property
    def task(self):
        return next(iter(self.plan.study.tasks))

    def table(self, name, task=None):
        return read_table(self.output / (task or self.task) / f"{name}.csv")

    def cohort(self, task=None):
        return pd.read_parquet(self.output / (task or self.task) / "cohort.parquet")

    def arrays(self):
        return storage.load(
            Cohort, Path(self.plan.graph.step("cohort", {"task": self.task}).outputs["arrays"])
        )

    def block(self, group):
        shards = self.output.glob(f"_steps/features/{self.task}/groups.{group}/*/*.pickle")
        return Block.from_shards(
            sorted(shards, key=lambda path: int(path.parent.name)), self.arrays().patient
        )

    def features(self, group):
        """A group's raw features in cohort order, as (feature, detail) columns; NaN if absent."""
        block = self.block(group)
        cells, dense = block.matrix.tocoo(), np.full(block.matrix.shape, np.nan)
        dense[cells.row, cells.col] = cells.data
        return pd.DataFrame(dense, columns=[column[:2] for column in block.columns])

    def summary(self):
        return json.loads((self.output / "summary.json").read_text())


def run_study(folder, skip=("figures", "report"), **study):
    """Run every job but those of the rules in `skip`, into a new output under `folder`."""
    plan = Plan(validate_study({"output": mkdtemp(dir=folder)} | study), SCRIPTS)
    run_directly(plan.graph, lambda rule: rule.partition("_")[0] not in skip)
    return Run(plan)


def drifting_table(rows_a_year=1500, years=(2015, 2016, 2017), seed=0, broken_from=2017):
    """`steady` and `fragile` predict the label `y` alike, until `fragile` turns into noise."""
    rng = np.random.default_rng(seed)
    year = np.repeat(years, rows_a_year)
    steady, fragile, noise, junk = rng.normal(size=(4, len(year))).round(3)
    risk = 1 / (1 + np.exp(1.5 - steady - fragile))
    days = pd.to_timedelta(rng.integers(365, size=len(year)), "D")
    return pd.DataFrame(
        {
            "patient": np.arange(len(year)),
            "day": (pd.to_datetime(year.astype(str)) + days).strftime("%Y-%m-%d"),
            "sex": rng.choice(["F", "M"], len(year)),
            "steady": steady,
            "fragile": np.where(year >= broken_from, junk, fragile),
            "noise": noise,
            "risk": risk.round(6),
            "y": (rng.random(len(year)) < risk).astype(int),
        }
    )


def table_study(folder, table, **changes):
    """A small study of a table with the columns of `drifting_table`."""
    path = Path(mkdtemp(dir=folder)) / "visits.csv"
    table.to_csv(path, index=False)
    data = {"format": "table", "path": str(path), "time": "day", "subject": "patient"}
    return {
        "data": data | changes.pop("data", {}),
        "tasks": {"outcome": {"label": "y"}},
        "groups": {name: {"columns": [name]} for name in ("steady", "fragile", "noise")},
        "refits": 2,
        "bootstraps": 100,
    } | changes


def nhanes_study(*further_columns):
    path = open_data("nhanes-mortality") / "nhanes_1999_2018.csv.gz"
    return {
        "data": {"format": "table", "path": str(path), "time": "year", "subject": "sampleID"},
        "tasks": {"died": {"label": "died_58m", "within": "1765d"}},
        "groups": {"all": {"columns": ["age..crp", *further_columns]}},
    }
