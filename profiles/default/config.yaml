# Loaded automatically. Every step's paths carry a digest of its settings, code and data, so
# Snakemake's other triggers could only rerun what is already right, as after a reinstall.
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
# A run locks its own output. Snakemake's lock would outlive a killed run, and need `--unlock`.
nolock: true
