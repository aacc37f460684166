# snakemake --profile profiles/slurm --configfile study.yaml. See docs/cluster.md.
executor: slurm
jobs: 100
# Figures and the report run where Snakemake does, often a shared login node.
local-cores: 2
# Each attempt asks for more memory and time.
retries: 2
keep-going: true
# A shared file system can be slow to show another node's files.
latency-wait: 60
