rule version:
    """Record which version of a step its fixed-name outputs must come from."""
    output:
        LAYOUT.marker,
    log:
        LAYOUT.log("version", "step", "digest"),
    localrule: True
    conda:
        "../envs/ehrdrift.yaml"
    threads: 1
    resources:
        mem_mb=10,
        runtime=1,
    params:
        folder=subpath(output[0], parent=True),
    shell:
        # The log stays only after a failure, or each edit of the study would leave an empty one.
        "(rm -f {params.folder:q}/* && touch {output:q}) 2> {log:q} && rm {log:q}"
