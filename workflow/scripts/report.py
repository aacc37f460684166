from ehrdrift.jobs import job
from ehrdrift.report.page import write_report

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    write_report(**snakemake.params.arguments, **drafts)
