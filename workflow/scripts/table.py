from ehrdrift.jobs import job
from ehrdrift.sources.table_storing import store_table

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    store_table(**snakemake.params.arguments, **drafts)
