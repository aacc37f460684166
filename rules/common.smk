# Reads the study and plans its jobs. The rules only look their own job up in that plan.

import atexit
import gc
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.plan import resources as needs
from ehrdrift.plan.schedule import Schedule
from ehrdrift.plan.workflow import plan_run
from ehrdrift.registry import ANALYSES
from ehrdrift.scratch import replace_unwritable_caches

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent

# Nearly all that planning allocates stays alive, so collecting often finds nothing.
gc.freeze()
gc.set_threshold(1_000_000)


@contextmanager
def exit_on_study_error():
    try:
        yield
    except StudyError as error:
        atexit.unregister(print_ending)
        print(f"ehrdrift: {error}", file=sys.stderr)
        sys.exit(1)


def planned_study():
    # The files are read again, not taken from `config`: YAML 1.1 has by then turned 0123 into 83.
    files = workflow.overwrite_configfiles
    overrides = workflow.config_settings.config if files else config
    is_real = workflow.is_main_process and not workflow.output_settings.dryrun
    with exit_on_study_error():
        return plan_run(files, overrides, is_real, ROOT / "workflow/scripts")


replace_unwritable_caches()
GRAPH = planned_study().graph
JOBS = GRAPH.jobs_by_rule
LAYOUT = GRAPH.layout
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
    return GRAPH.step(rule, dict(wildcards.items()))


@cache
def schedule():
    """Made on first use, since Snakemake knows what is forced only once it has read the rules."""
    # The hooks publish the results, so `--no-hooks` would leave a run with none.
    workflow.execution_settings.no_hooks = False
    forced = {rule.name for rule in workflow.dag.forcerules} | workflow.dag.forcefiles
    return Schedule(GRAPH, forced)


def is_scheduling():
    """Not in a job's own process, nor for `--dag` and the like, which show every job."""
    return workflow.is_main_process and workflow.execution_settings is not None


def to_make(paths):
    if not is_scheduling():
        return paths
    missing = schedule().missing(paths)
    # Snakemake would take a damaged file for a finished one.
    workflow.dag.forcefiles.update(path for path in missing if Path(path).exists())
    return missing


def results_to_make(wildcards):
    """A target without inputs always runs, and so results that are only stored get published."""
    if is_scheduling() and schedule().is_finished():
        return str(LAYOUT.page)
    return to_make([path for step in GRAPH.results for path in step.results])


def inputs_of(rule):
    return lambda wildcards: to_make(step_of(rule, wildcards).inputs)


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


def limit_gpu_model_to_gpu_jobs():
    """Slurm's plugin asks for a GPU whenever a model is named: one by default, or else `gpu`."""

    def if_any(count, model):
        def model_for(wildcards, input, attempt, threads, rulename, async_run):
            known = dict(input=input, attempt=attempt, threads=threads)
            known |= dict(rulename=rulename, async_run=async_run)
            has_gpu = count and count.evaluate(wildcards, **known).value
            return model.evaluate(wildcards, **known).value if has_gpu else None

        return model_for

    for own in (each.resources for each in workflow.rules):
        if "gpu_model" in own:
            own["gpu_model"] = if_any(own.get("gpu"), own["gpu_model"])


wildcard_constraints:
    analysis="|".join(ANALYSES),
    batch=r"[^/]+",
    block=r"[^/]+",
    digest=r"[0-9a-f]{16}",
    model=r"[^/]+",
    shard=r"\d+",
    task=r"[^/]+",
