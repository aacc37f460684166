"""The Slurm profile, on the real Slurm that `make test-slurm` starts."""

import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from types import SimpleNamespace

import pytest
import yaml

from ehrdrift.plan import resources
from ehrdrift.plan.plan import Plan
from ehrdrift.study.reading import validate_study
from probing import Probed, assert_within_threads
from studies import SCRIPTS, drifting_table, table_study

# Never on whichever cluster happens to be in reach.
pytestmark = pytest.mark.skipif("EHRDRIFT_TEST_SLURM" not in os.environ, reason="make test-slurm")

ON_SLURM = (
    *("--profile", "profiles/slurm"),
    *("--slurm-status-command", "squeue"),  # this Slurm keeps no accounts
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
)
STUDY = {
    # Over a MB of events, so that some jobs have several threads.
    "data": {"format": "simulated", "end": 2012, "stays_per_year": 500, "shards": 2},
    "tasks": {"stay": {"outcome": "long_stay"}},
    "groups": {"labs": {"codes": ["LAB//*"], "window": "14d", "values": ["mean", "sd", "slope"]}},
    "analyses": ["decay"],
    "refits": 2,
    "bootstraps": 50,
}
PARTITIONS = "partitions: {main: {max_gpu: 0}, gpu: {max_gpu: 1}}"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """All at once, since a run on Slurm mostly waits."""
    names = ("slurm", "local", "fits")
    slurm, local, fits = (Probed.copied_to(tmp_path_factory.mktemp(name)) for name in names)
    on_slurm = slurm.start(STUDY, *ON_SLURM)

    home = tmp_path_factory.mktemp("home")
    described = table_study(home, drifting_table(30), groups={}, analyses={})
    (home / "study.yaml").write_text(yaml.safe_dump(described))
    command = [sys.executable, "-m", "ehrdrift", "run", "study.yaml", "--profile", "slurm"]
    by_command = subprocess.Popen([*command, *ON_SLURM[2:]], cwd=home)

    study = table_study(
        fits.root,
        drifting_table(300),
        groups={"all": {"columns": ["steady"]}},
        models={"xgboost": {}, "flaky": {"type": "flaky.FailsOnce"}},
        analyses=["decay"],
        device="cuda",
    )
    (fits.root / "partitions.yaml").write_text(PARTITIONS)
    fits.finish(fits.start(study, "--cores", "1", "--until", "features"))
    flags = ("--slurm-partition-config", "partitions.yaml", "--retries", "1", "--until", "fit")
    fitting = fits.start(study, *ON_SLURM, *flags)

    local.finish(local.start(STUDY, "--cores", "1"))
    slurm.finish(on_slurm)
    fitting.wait(timeout=600)  # XGBoost fails, wherever there is no real GPU
    return SimpleNamespace(
        slurm=slurm, local=local, fits=fits, home=home, code=by_command.wait(600)
    )


def submitted(checkout):
    """Slurm's own record of a checkout's jobs, oldest first."""
    lines = subprocess.check_output(["scontrol", "--oneliner", "show", "jobs"], text=True)
    jobs = (dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines.splitlines())
    own = [job for job in jobs if job["WorkDir"] == str(checkout.root)]
    return sorted(own, key=lambda job: int(job["JobId"]))


def fits_of(checkout, model):
    return [job for job in submitted(checkout) if f"_{model}_" in job["Comment"]]


def request(job):
    """The rule, CPUs, MB and minutes."""
    hours, minutes, _ = map(int, job["TimeLimit"].split(":"))
    memory = job["MinMemoryNode"]
    return (
        job["Comment"].removeprefix("rule_").partition("_wildcards")[0],
        int(job["CPUs/Task"]),
        int(memory[:-1]) * {"M": 1, "G": 1024}[memory[-1]],
        60 * hours + minutes,
    )


def test_tables_are_those_of_a_local_run(runs):
    def tables(checkout):
        output = checkout.root / "results/study"
        files = [*output.glob("stay/**/*.csv"), output / "stay/cohort.parquet"]
        return {file.relative_to(output): file.read_bytes() for file in files}

    assert len(tables(runs.local)) >= 8
    assert tables(runs.slurm) == tables(runs.local)
    assert (runs.slurm.root / "results/study/report.html").exists()


def test_each_large_step_is_submitted_once_with_what_it_declares(runs):
    with chdir(runs.slurm.root):
        graph = Plan(validate_study(STUDY), SCRIPTS).graph
        declared = Counter(
            (
                rule,
                resources.threads(rule, step, graph.jobs_by_rule[rule]),
                resources.mem_mb(rule, step, 1),
                resources.runtime(rule, step, 1),
            )
            for (rule, _), step in graph.steps.items()
            if rule not in ("figures", "report")
        )
    assert max(threads for _, threads, _, _ in declared) > 1
    assert Counter(map(request, submitted(runs.slurm))) == declared


def test_small_steps_stay_local(runs):
    assert {job["rule"] for job in runs.slurm.jobs if not job["slurm_job"]} == {"figures", "report"}


def test_libraries_keep_to_the_cpus_that_slurm_gave(runs):
    given = {job["JobId"]: int(job["CPUs/Task"]) for job in submitted(runs.slurm)}
    jobs = [job for job in runs.slurm.jobs if job["slurm_job"]]
    assert {job["slurm_job"] for job in jobs} == given.keys()
    assert all(job["threads"] <= given[job["slurm_job"]] for job in jobs)
    assert_within_threads(jobs, {"duckdb", "arrow", "arrow_io", "numba", "openblas", "lightgbm"})


def test_the_default_profile_applies_too(runs):
    assert "workflow specific profile profiles/default" in runs.slurm.printed
    runs.slurm.finish(runs.slurm.start(STUDY, *ON_SLURM, "--dry-run"))
    assert "Nothing to be done" in runs.slurm.printed


def test_a_retry_asks_for_more_and_finishes(runs):
    first, second = fits_of(runs.fits, "flaky")
    assert (first["JobState"], second["JobState"]) == ("FAILED", "COMPLETED")
    assert request(second)[2:] == tuple(2 * amount for amount in request(first)[2:])


def test_only_the_gpu_fit_gets_a_gpu(runs):
    gpu, plain = (fits_of(runs.fits, model)[0] for model in ("xgboost", "flaky"))
    assert (gpu["TresPerJob"], gpu["Partition"]) == ("gres:gpu:1", "gpu")
    assert (plain.get("TresPerJob"), plain["Partition"]) == (None, "main")
    seen = {job["slurm_job"]: job["gpus"] for job in runs.fits.jobs}
    assert (seen[gpu["JobId"]], seen[plain["JobId"]]) == ("0", None)


def test_the_command_finds_the_profile_from_any_folder(runs):
    assert runs.code == 0
    assert (runs.home / "results/study/report.html").exists()
    rules = [request(job)[0] for job in submitted(SimpleNamespace(root=runs.home))]
    assert rules == ["table", "cohort", "summarise_description"]
