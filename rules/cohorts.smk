rule cohort:
    """Find one task's samples, labels and periods."""
    input:
        inputs_of("cohort"),
    output:
        **OUTPUTS["cohort"],
    log:
        LAYOUT.log("cohort", "task"),
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("cohort")
    resources:
        mem_mb=memory_of("cohort"),
        runtime=runtime_of("cohort"),
    params:
        arguments=arguments_of("cohort"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/cohort.py"


rule features:
    """Compute one group's raw features for one shard of the samples."""
    input:
        inputs_of("features"),
    output:
        **OUTPUTS["features"],
    log:
        LAYOUT.log("features", "task", "block", "shard"),
    priority: 2
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("features")
    resources:
        mem_mb=memory_of("features"),
        runtime=runtime_of("features"),
    params:
        arguments=arguments_of("features"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/features.py"
