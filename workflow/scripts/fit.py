from ehrdrift.analyses.job import run_batch
from ehrdrift.jobs import job

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    run_batch(**snakemake.params.arguments, **drafts)
