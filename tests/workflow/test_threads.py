"""No library takes more threads than its job has."""

import os

import pytest

from probing import Probed, assert_within_threads
from studies import drifting_table, table_study


@pytest.mark.skipif(os.cpu_count() == 1, reason="every library takes one thread by default")
def test_no_library_takes_more_threads_than_its_job(tmp_path):
    checkout = Probed.copied_to(tmp_path)
    study = table_study(
        tmp_path,
        drifting_table(300),
        groups={"all": {"columns": ["steady", "fragile"]}},
        models={"lightgbm": {}, "xgboost": {}, "logistic": {}, "mlp": {}},
        analyses=["decay"],
        refits=1,
    )
    checkout.finish(checkout.start(study, "--cores", "2", "--until", "summarise_decay"))
    assert {job["threads"] for job in checkout.jobs} == {1}
    pools = {"duckdb", "arrow", "arrow_io", "numba", "openblas", "openmp", "joblib"}
    assert_within_threads(checkout.jobs, pools | {"lightgbm", "xgboost", "torch"})
