# ehrdrift: snakemake --cores N [--configfile study.yaml]. Without a study file, the demo runs.

from snakemake.utils import min_version

from ehrdrift.jobs import Interruption
from ehrdrift.plan.closing import close_failed_run, close_run, print_ending
from ehrdrift.plan.opening import open_run, require_plain_path

min_version("9.20")


include: "rules/common.smk"
include: "rules/records.smk"
include: "rules/cohorts.smk"
include: "rules/analyses.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        results_to_make,


limit_gpu_model_to_gpu_jobs()

# Not in `onsuccess`, which Snakemake skips when there is nothing to do.
if workflow.is_main_process:
    atexit.register(print_ending, GRAPH)


onstart:
    Interruption.watch()
    with exit_on_study_error():
        if workflow.touch:
            raise StudyError("--touch cannot keep results, as digests decide what reruns.")
        if not workflow.local_exec:
            require_plain_path(LAYOUT.output)
        jobs = (job for job in workflow.dag.needrun_jobs() if job.output)
        open_run(GRAPH, {step_of(job.name, job.wildcards) for job in jobs}, schedule().forced)


onsuccess:
    with exit_on_study_error():
        close_run(GRAPH)


onerror:
    atexit.unregister(print_ending)
    close_failed_run(GRAPH)
