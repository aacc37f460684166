# Reads the study and plans its jobs. The rules only look their own job up in that plan.

import atexit
import gc
import sys
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.plan import resources as needs
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import study_or_demo
from ehrdrift.registry import ANALYSES

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent

# Nearly all that planning allocates stays alive, so collecting often finds nothing.
gc.freeze()
gc.set_threshold(1_000_000)


def planned_study():
    # The files are read again, not taken from `config`: YAML 1.1 has by then turned 0123 into 83.
    files = workflow.overwrite_configfiles
    study = study_or_demo(files, workflow.config_settings.config if files else config)
    return Plan(study, ROOT / "workflow/scripts")


try:
    PLAN = planned_study()
except StudyError as error:
    print(f"ehrdrift: {error}", file=sys.stderr)
    sys.exit(1)

JOBS = PLAN.graph.jobs_by_rule
LAYOUT = PLAN.graph.layout
OUTPUTS = LAYOUT.outputs

# One GPU job at a time on this machine, unless `--resources gpu=N`. A cluster deals out its own.
if workflow.resource_settings.nodes is None and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", 1)

# Snakemake limits OpenMP and BLAS to a job's threads. These pools would not follow.
shell.prefix(
    "set -euo pipefail; export ARROW_IO_THREADS=$OMP_NUM_THREADS "
    "NUMBA_NUM_THREADS=$OMP_NUM_THREADS LOKY_MAX_CPU_COUNT=$OMP_NUM_THREADS;"
)


def step_of(rule, wildcards):
    return PLAN.graph.step(rule, dict(wildcards.items()))


def inputs_of(rule):
    return lambda wildcards: step_of(rule, wildcards).inputs


def arguments_of(rule):
    return lambda wildcards: step_of(rule, wildcards).arguments


def threads_of(rule):
    return lambda wildcards: needs.threads(rule, step_of(rule, wildcards), JOBS[rule])


def memory_of(rule):
    return lambda wildcards, attempt: needs.mem_mb(rule, step_of(rule, wildcards), attempt)


def runtime_of(rule):
    return lambda wildcards, attempt: needs.runtime(rule, step_of(rule, wildcards), attempt)


def gpus_of(rule):
    return lambda wildcards: needs.gpus(step_of(rule, wildcards))


wildcard_constraints:
    analysis="|".join(ANALYSES),
    batch=r"[^/]+",
    block=r"[^/]+",
    digest=r"[0-9a-f]{16}",
    model=r"[^/]+",
    shard=r"\d+",
    task=r"[^/]+",


include: "version.smk"
