from ehrdrift.features.build import build_features
from ehrdrift.jobs import job

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    build_features(**snakemake.params.arguments, **drafts)
