from ehrdrift.cohorts.build import build_cohort
from ehrdrift.jobs import job

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    build_cohort(**snakemake.params.arguments, **drafts)
