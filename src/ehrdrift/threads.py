"""How many threads a library may take."""

import os


def job_threads() -> int:
    """The threads of this job, which Snakemake passes to every job in OpenMP's variable."""
    return int(os.environ.get("OMP_NUM_THREADS", "1"))
