rule cohort:
    """Find one task's samples, labels and periods."""
    input:
        inputs_of("cohort"),
    output:
        **OUTPUTS["cohort"],
    log:
        LAYOUT.log("cohort", "task"),
    threads: 4
    resources:
        mem_mb=memory(2000),
        runtime=30,
    params:
        arguments=arguments_of("cohort"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/cohort.py"


rule features:
    """Compute one group's raw features for the patients of one shard."""
    input:
        inputs_of("features"),
    output:
        **OUTPUTS["features"],
    log:
        LAYOUT.log("features", "task", "block", "shard", "digest"),
    threads: 1
    resources:
        mem_mb=memory(2000),
        runtime=60,
    params:
        arguments=arguments_of("features"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/features.py"
