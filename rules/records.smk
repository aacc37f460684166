rule simulate:
    """Write the simulated hospital as MEDS, with the truth beside it."""
    input:
        inputs_of("simulate"),
    output:
        folder=directory(OUTPUTS["simulate"]["folder"]),
    log:
        LAYOUT.log("simulate"),
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("simulate")
    resources:
        mem_mb=memory_of("simulate"),
        runtime=runtime_of("simulate"),
    params:
        arguments=arguments_of("simulate"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/simulate.py"


rule table:
    """Read a table once, and store it as Parquet."""
    input:
        inputs_of("table"),
    output:
        destination=directory(OUTPUTS["table"]["destination"]),
    log:
        LAYOUT.log("table"),
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("table")
    resources:
        mem_mb=memory_of("table"),
        runtime=runtime_of("table"),
    params:
        arguments=arguments_of("table"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/table.py"


rule events:
    """Find the stays and codes among the events, and parse any format but MEDS."""
    input:
        inputs_of("events"),
    output:
        destination=directory(OUTPUTS["events"]["destination"]),
    log:
        LAYOUT.log("events"),
    conda:
        "../envs/ehrdrift.yaml"
    threads: threads_of("events")
    resources:
        mem_mb=memory_of("events"),
        runtime=runtime_of("events"),
    params:
        arguments=arguments_of("events"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/events.py"
