rule fit:
    """Train one batch of models, and keep their raw scores."""
    input:
        inputs_of("fit"),
    output:
        **OUTPUTS["fit"],
    log:
        LAYOUT.log("fit", "task", "model", "batch", "digest"),
    threads: 1
    resources:
        mem_mb=memory(2000),
        runtime=240,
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
        threads: 1
        resources:
            mem_mb=memory(2000),
            runtime=60,
        params:
            arguments=arguments_of(f"summarise_{analysis}"),
            errors=str(LAYOUT.errors),
        script:
            "../workflow/scripts/summarise.py"
