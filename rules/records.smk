rule simulate:
    """Write the simulated hospital as MEDS, with the truth beside it."""
    input:
        inputs_of("simulate"),
    output:
        folder=directory(OUTPUTS["simulate"]["folder"]),
    log:
        LAYOUT.log("simulate"),
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=30,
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
        **OUTPUTS["table"],
    log:
        LAYOUT.log("table", "digest"),
    threads: 4
    resources:
        mem_mb=memory(2000),
        runtime=30,
    params:
        arguments=arguments_of("table"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/table.py"


rule events:
    """Store one shard of the events, with the time at which each is known."""
    input:
        inputs_of("events"),
    output:
        destination=directory(OUTPUTS["events"]["destination"]),
    log:
        LAYOUT.log("events", "shard", "digest"),
    threads: 4
    resources:
        mem_mb=memory(2000),
        runtime=60,
    params:
        arguments=arguments_of("events"),
        errors=str(LAYOUT.errors),
    script:
        "../workflow/scripts/events.py"
