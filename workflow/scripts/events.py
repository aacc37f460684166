from ehrdrift.jobs import job
from ehrdrift.sources.storing import store_events

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    store_events(**snakemake.params.arguments, **drafts)
