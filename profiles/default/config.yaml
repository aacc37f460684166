# Loaded automatically. Every step's paths carry a digest of its settings, code and data, so
# Snakemake's other triggers could only rerun what is already right, as after a reinstall.
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
# A run locks its own output. Snakemake's lock would outlive a killed run, and need `--unlock`.
nolock: true
# Without `source-cache`, which Snakemake would keep in the home folder, even if that is read-only.
shared-fs-usage:
  - persistence
  - input-output
  - software-deployment
  - sources
  - storage-local-copies
