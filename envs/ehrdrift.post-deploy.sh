#!/usr/bin/env bash
# With `--sdm conda`, Snakemake runs this in its working folder once it has made the environment.
set -euo pipefail
python -m pip install --no-deps --editable .
