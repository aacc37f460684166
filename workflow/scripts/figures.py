from ehrdrift.jobs import job
from ehrdrift.report.drawing import draw_figures

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    draw_figures(**snakemake.params.arguments, **drafts)
