from ehrdrift.jobs import job
from ehrdrift.sources.shards import store_shard

with job(snakemake.log[0], snakemake.output, snakemake.params.errors, snakemake.input) as drafts:
    store_shard(**snakemake.params.arguments, **drafts)
