rule figures:
    """Draw one analysis's figures from its tables."""
    input:
        inputs_of("figures"),
    output:
        folder=directory(OUTPUTS["figures"]["folder"]),
    log:
        LAYOUT.log("figures", "task", "analysis"),
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=10,
    params:
        arguments=arguments_of("figures"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/figures.py"


rule report:
    """Write the page and the summary."""
    input:
        inputs_of("report"),
    output:
        **OUTPUTS["report"],
    log:
        LAYOUT.log("report"),
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=10,
    params:
        arguments=arguments_of("report"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/report.py"
