"""What jobs ask for."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml

from checkouts import Checkout
from ehrdrift.plan import resources
from ehrdrift.plan.plan import Plan
from ehrdrift.study.reading import validate_study
from studies import ROOT, SCRIPTS, drifting_table, table_study

STUDY = {
    "data": {"format": "simulated", "shards": 2},
    "tasks": {"stay": {"outcome": "long_stay"}},
    "groups": {"labs": {"codes": ["LAB//*"]}},
    "analyses": ["decay"],
}


def planned(folder, **changes):
    """The steps of each rule."""
    plan = Plan(validate_study(STUDY | {"output": str(folder)} | changes), SCRIPTS)
    steps = {}
    for (rule, _), step in plan.graph.steps.items():
        steps.setdefault(rule, []).append(step)
    return steps


def write(path, megabytes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        file.truncate(megabytes * 10**6)


def asked(rule, step, attempt=1):
    return resources.mem_mb(rule, step, attempt), resources.runtime(rule, step, attempt)


def test_every_rule_asks_for_more_with_more_input_and_on_a_retry(tmp_path):
    steps = planned(tmp_path / "out")
    del steps["simulate"]
    steps |= planned(tmp_path / "other", **table_study(tmp_path, drifting_table(10)))
    assert {rule.partition("_")[0] for rule in steps} == resources.COSTS.keys() - {"simulate"}
    for rule, [step, *_] in steps.items():
        requests = []
        for megabytes in (0, 500):
            for path in (*step.files, *step.inputs):
                write(path, megabytes)
            requests.append(asked(rule, step))
        requests.append(asked(rule, step, attempt=2))
        for small, large, again in zip(*requests, strict=True):
            assert small < large < again, rule


def test_a_larger_simulation_asks_for_more(tmp_path):
    [small] = planned(tmp_path)["simulate"]
    [large] = planned(tmp_path, data={"format": "simulated", "stays_per_year": 50_000})["simulate"]
    assert resources.mem_mb("simulate", small, 1) < resources.mem_mb("simulate", large, 1)


@pytest.mark.parametrize("source", ["meds", "simulated"])
def test_the_cohort_counts_all_events_features_a_shard_and_a_summary_none(tmp_path, source):
    data = {"format": source, "shards": 2}
    if source == "meds":
        write(tmp_path / "meds/data/0.parquet", 530)
        data["path"] = str(tmp_path / "meds")
    steps = planned(tmp_path / "out", data=data)
    [cohort], [summary] = steps["cohort"], steps["summarise_description"]
    assert resources.input_mb("cohort", cohort) == 0
    assert resources.threads("cohort", cohort, jobs=1) == 1

    if source == "simulated":
        write(f"{steps['events'][0].output}/events.parquet", 530)
    for path in {*cohort.inputs, *summary.inputs, *steps["features"][0].inputs}:
        if not Path(path).exists():
            write(path, 0)
    assert resources.input_mb("cohort", cohort) == 530
    assert resources.threads("cohort", cohort, jobs=1) == 4
    assert resources.input_mb("features", steps["features"][0]) == 265
    assert resources.input_mb("summarise_description", summary) == 0


def test_a_small_job_gets_more_threads_only_if_few_run_beside_it(tmp_path):
    write(tmp_path / "meds/data/0.parquet", 12)
    data = {"format": "meds", "path": str(tmp_path / "meds")}
    step = planned(tmp_path / "out", data=data)["features"][0]
    for path in step.inputs:
        write(path, 0)
    assert [resources.threads("features", step, jobs) for jobs in (1, 2, 7)] == [3, 2, 1]


def test_a_grid_asks_for_more_time_up_to_a_limit(tmp_path):
    grid = {"type": "lightgbm", "grid": {"num_leaves": [4, 8, 16]}}
    plain, searched = planned(tmp_path, models={"lightgbm": {}, "searched": grid})["fit"]
    for path in plain.inputs:
        write(path, 20)
    assert resources.runtime("fit", plain, 1) < resources.runtime("fit", searched, 1)
    write(plain.inputs[0], 100_000)
    assert resources.runtime("fit", searched, 1) == resources.MOST_MINUTES


@pytest.mark.parametrize(
    ("model", "device", "expected"),
    [
        ({"type": "xgboost"}, "cuda", 1),
        ({"type": "mlp"}, "cuda", 1),
        ({"type": "lightgbm"}, "cuda", 0),
        ({"type": "logistic"}, "cuda", 0),
        ({"type": "xgboost"}, "cpu", 0),
        ({"type": "mlp"}, "cpu", 0),
        ({"type": "xgboost", "params": {"device": "cuda"}}, "cpu", 1),
        ({"type": "xgboost", "params": {"device": "cpu"}}, "cuda", 0),
    ],
)
def test_only_fits_that_use_a_gpu_ask_for_one(tmp_path, model, device, expected):
    [fit] = planned(tmp_path, models={"model": model}, device=device)["fit"]
    assert resources.gpus(fit) == expected


def test_a_local_run_has_one_gpu_unless_told(tmp_path):
    checkout = Checkout.copied_to(tmp_path)
    study = table_study(tmp_path, drifting_table(10), device="cuda")

    def provided(*flags):
        printed = checkout.run(study, "--until", "table", "--forceall", *flags)
        return re.search(r"Provided resources: .*gpu=\D*(\d+)", printed)[1]

    assert provided() == "1"
    assert provided("--resources", "gpu=3") == "3"


@pytest.mark.parametrize(
    "flags", ["--default-resources gpu_model=a100", "--set-resources fit:gpu_model=a100"]
)
def test_only_a_job_that_uses_a_gpu_names_its_model(tmp_path, flags):
    """Slurm's plugin would ask for `a100:0` with `gpu=0`, and for `a100:1` without `gpu`."""
    models = {"xgboost": {}, "lightgbm": {}}
    study = table_study(tmp_path, drifting_table(10), device="cuda", models=models)
    printed = Checkout.copied_to(tmp_path).run(
        study | {"analyses": ["decay"]}, "-n", *flags.split()
    )
    [job] = [job for job in printed.split("rule ") if "wildcards: " in job and "gpu_model" in job]
    assert all(part in job for part in ("model=xgboost", "gpu=1", "gpu_model=a100"))


def test_the_conda_environment_has_every_dependency():
    *conda, pip = yaml.safe_load((ROOT / "envs/ehrdrift.yaml").read_text())["dependencies"]
    listed = {name.replace("matplotlib-base", "matplotlib") for name in conda + pip["pip"]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert listed >= {*project["dependencies"]}
