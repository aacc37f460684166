# ehrdrift: snakemake --cores N [--configfile study.yaml]. Without a study file, the demo runs.

from snakemake.utils import min_version

min_version("9.20")


include: "rules/common.smk"
include: "rules/records.smk"
include: "rules/cohorts.smk"
include: "rules/analyses.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        # Snakemake makes a missing file only if it is asked for, or a job that must run reads it.
        PLAN.graph.markers,
        **PLAN.report.outputs,


# Not in `onsuccess`, which Snakemake skips when there is nothing to do.
if workflow.is_main_process:
    atexit.register(print_leaks, PLAN.report)


onstart:
    take_errors(LAYOUT.errors)


onsuccess:
    print(f"\nThe report is at {PLAN.report.outputs['page']}", file=sys.stderr)


onerror:
    atexit.unregister(print_leaks)
    for message in take_errors(LAYOUT.errors):
        print(f"\nehrdrift: {message}", file=sys.stderr)
