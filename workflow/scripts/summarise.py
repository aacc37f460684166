from ehrdrift.analyses.summarising import summarise_analysis
from ehrdrift.jobs import job

with job(snakemake.log[0], snakemake.output, snakemake.params.errors):
    summarise_analysis(**snakemake.params.arguments, destinations=dict(snakemake.output.items()))
