"""How many threads a library may take."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def job_threads() -> int:
    """The threads of this job, which Snakemake passes to every job in OpenMP's variable."""
    return int(os.environ.get("OMP_NUM_THREADS", "1"))


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """If the job has threads to spare, each item is made while the one before it is in use."""
    if job_threads() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
