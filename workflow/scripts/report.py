from ehrdrift.jobs import job
from ehrdrift.report.page import write_report

with job(snakemake.log[0], snakemake.output, snakemake.params.errors):
    write_report(**snakemake.params.arguments, **snakemake.output)
