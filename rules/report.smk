rule figures:
    """Draw one analysis's figures from its tables."""
    input:
        inputs_of("figures"),
    output:
        folder=directory(OUTPUTS["figures"]["folder"]),
    log:
        LAYOUT.log("figures", "task", "analysis"),
    localrule: True
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("figures")
    resources:
        mem_mb=memory_of("figures"),
        runtime=runtime_of("figures"),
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
    localrule: True
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("report")
    resources:
        mem_mb=memory_of("report"),
        runtime=runtime_of("report"),
    params:
        arguments=arguments_of("report"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/report.py"
