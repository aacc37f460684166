from ehrdrift.analyses.summarising import summarise_analysis
from ehrdrift.jobs import job

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    summarise_analysis(**snakemake.params.arguments, destinations=drafts)
