"""With this folder on PYTHONPATH, each job's script leaves in `probed/` what threads it took."""

import atexit
import json
import os
import sys
import time
from importlib.machinery import PathFinder
from pathlib import Path


def record():
    job = getattr(sys.modules["__main__"], "snakemake", None)
    if not hasattr(job, "rule"):
        return
    from threadpoolctl import threadpool_info

    # A library can be loaded twice. Its largest pool comes last, and stays.
    pools = dict(sorted((pool["internal_api"], pool["num_threads"]) for pool in threadpool_info()))
    if arrow := sys.modules.get("pyarrow"):
        pools |= {"arrow": arrow.cpu_count(), "arrow_io": arrow.io_thread_count()}
    if numba := sys.modules.get("numba"):
        pools["numba"] = numba.config.NUMBA_NUM_THREADS
    if joblib := sys.modules.get("joblib"):
        pools["joblib"] = joblib.cpu_count()
    if torch := sys.modules.get("torch"):
        pools["torch"] = torch.get_num_threads()
    found = {
        "rule": job.rule,
        "model": job.wildcards.get("model"),
        "threads": job.threads,
        "pools": pools | asked,
        # Unlike the wall clock, this shows a second thread at work on a busy machine too.
        "seconds_in_other_threads": time.process_time() - time.thread_time(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }
    Path("probed").mkdir(exist_ok=True)
    Path("probed", f"{os.getpid()}.json").write_text(json.dumps(found))


def spy(module, name, threads_of):
    """For libraries whose threads belong to a connection or a model, not to the process."""
    original = getattr(module, name)

    def spied(*arguments, **options):
        made = original(*arguments, **options)
        # Zero or less stands for all the cores.
        taken = int(threads_of(made))
        taken = taken if taken > 0 else os.cpu_count()
        asked[module.__name__] = max(asked.get(module.__name__, 0), taken)
        return made

    setattr(module, name, spied)


SPIES = {
    "duckdb": ("connect", lambda db: db.sql("SELECT current_setting('threads')").fetchall()[0][0]),
    "lightgbm": ("train", lambda booster: booster.params.get("num_threads", 0)),
    "xgboost": (
        "train",
        lambda booster: json.loads(booster.save_config())["learner"]["generic_param"]["nthread"],
    ),
}


class Spying:
    def find_spec(self, name, path, target=None):
        if name not in SPIES or not (spec := PathFinder.find_spec(name, path)):
            return None
        execute = spec.loader.exec_module

        def executed(module):
            execute(module)
            spy(module, *SPIES[name])

        spec.loader.exec_module = executed
        return spec


asked = {}
sys.meta_path.insert(0, Spying())
atexit.register(record)
