# Quicker planning of studies with thousands of jobs. Nothing here changes what is planned.

import gc
from functools import lru_cache

from snakemake import common, output_index, sourcecache
from snakemake import rules as rule_module

# Nearly all that planning allocates stays alive, so collecting often finds nothing.
gc.freeze()
gc.set_threshold(1_000_000)

# Snakemake repeats these pure functions for every job or input, on the same few arguments.
for owner, function in (
    (sourcecache, "parse_uri"),
    (sourcecache.SourceCache, "exists"),
    (sourcecache.SourceCache, "get_path"),
    (common, "get_function_params"),
    (rule_module, "get_function_params"),
    (output_index.OutputIndex, "match_producers"),
):
    if hasattr(owner, function):
        setattr(owner, function, lru_cache(1024)(getattr(owner, function)))
