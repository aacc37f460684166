# ehrdrift: snakemake --cores N [--configfile study.yaml]. Without a study file, the demo runs.

from snakemake.utils import min_version

from ehrdrift.plan.closing import Interruption, close_run, print_ending, print_failure
from ehrdrift.plan.opening import open_run

min_version("9.20")


include: "rules/common.smk"
include: "rules/records.smk"
include: "rules/cohorts.smk"
include: "rules/analyses.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        PLAN.graph.targets,


# Not in `onsuccess`, which Snakemake skips when there is nothing to do.
if workflow.is_main_process:
    atexit.register(print_ending, PLAN.graph, PLAN.report)


onstart:
    Interruption.watch()
    try:
        if workflow.touch:
            raise StudyError("--touch cannot keep results, as digests decide what reruns.")
        open_run(
            PLAN.graph,
            {str(file) for job in workflow.dag.needrun_jobs() for file in job.output},
        )
    except StudyError as error:
        atexit.unregister(print_ending)
        print(f"\nehrdrift: {error}", file=sys.stderr)
        sys.exit(1)


onsuccess:
    close_run()


onerror:
    atexit.unregister(print_ending)
    print_failure(LAYOUT)
