from ehrdrift.jobs import job
from ehrdrift.sources.simulated.hospital import simulate

with job(snakemake.log[0], snakemake.output, snakemake.params.errors) as drafts:
    simulate(**snakemake.params.arguments, **drafts)
