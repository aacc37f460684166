rule fit:
    """Train one batch of models, and keep their raw scores."""
    input:
        inputs_of("fit"),
    output:
        **OUTPUTS["fit"],
    log:
        LAYOUT.log("fit", "task", "model", "batch"),
    priority: 1  # before summaries. Among fits, the scheduler takes the largest input first.
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("fit")
    resources:
        mem_mb=memory_of("fit"),
        runtime=runtime_of("fit"),
        gpu=gpus_of("fit"),
    params:
        arguments=arguments_of("fit"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/fit.py"


for analysis in ANALYSES:

    rule:
        """Bootstrap one analysis's scores into its tables."""
        name:
            f"summarise_{analysis}"
        input:
            inputs_of(f"summarise_{analysis}"),
        output:
            **OUTPUTS[f"summarise_{analysis}"],
        log:
            LAYOUT.log(f"summarise_{analysis}", "task"),
        conda:
            "../envs/ehrdrift.yaml"
        threads: threads_of(f"summarise_{analysis}")
        resources:
            mem_mb=memory_of(f"summarise_{analysis}"),
            runtime=runtime_of(f"summarise_{analysis}"),
        params:
            arguments=arguments_of(f"summarise_{analysis}"),
            errors=str(LAYOUT.errors),
        script:
            "../workflow/scripts/summarise.py"
