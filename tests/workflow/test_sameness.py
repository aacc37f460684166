"""Tables do not depend on how the work is split, nor on the order of the records."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.random import default_rng

from checkouts import Checkout
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from studies import drifting_table, run_study, table_study


def test_cores_shards_and_batches_change_no_table(tmp_path):
    checkout = Checkout.copied_to(tmp_path)

    def tables(cores, shards, subsets_per_job):
        output = f"results/{cores}"
        study = {
            "output": output,
            "data": {
                "format": "simulated",
                "end": 2012,
                "stays_per_year": 500,
                "inpatient_detail": False,
                "shards": shards,
            },
            "tasks": {"stay": {"outcome": "long_stay"}},
            "groups": {
                "labs": {"codes": ["LAB//*"], "window": "14d", "values": ["mean", "sd", "slope"]},
                "diagnoses": {"codes": ["DIAGNOSIS//*"]},
            },
            "analyses": {"attribution": {"subsets_per_job": subsets_per_job}, "retraining": {}},
            "refits": 2,
            "bootstraps": 50,
        }
        checkout.run(study, cores=cores)
        files = sorted((tmp_path / output).glob("stay/**/*.csv"))
        return [(file.name, file.read_text()) for file in files]

    plain = tables(cores=1, shards=1, subsets_per_job=16)
    assert len(plain) >= 8
    assert tables(cores=2, shards=3, subsets_per_job=1) == plain


def tables_of(run):
    files = sorted(run.output.glob(f"{run.task}/**/*.csv"))
    assert len(files) > 20
    return {file.relative_to(run.output): file.read_text() for file in files}


@pytest.mark.parametrize("subject", ["patient", None])
def test_the_order_of_rows_changes_no_table(tmp_path, subject):
    def tables(rows):
        study = table_study(tmp_path, rows, data={"subject": subject}, bootstraps=20, refits=1)
        return tables_of(run_study(tmp_path, **study))

    rows = drifting_table(400)
    rows["patient"] //= 2
    assert tables(rows.sample(frac=1, random_state=0)) == tables(rows)


def test_the_order_of_events_and_their_files_changes_no_table(tmp_path):
    def tables():
        run = run_study(
            tmp_path,
            data={"format": "meds", "path": str(tmp_path / "meds")},
            tasks={"stay": {"outcome": "long_stay"}},
            groups={
                "labs": {"codes": ["LAB//*"], "window": "14d", "values": ["last", "mean", "slope"]},
                "diagnoses": {"codes": ["DIAGNOSIS//*"]},
            },
            train_from=2010,
            train_until=2010,
            refits=1,
            bootstraps=20,
        )
        return tables_of(run)

    hospital = Hospital(start=2010, end=2012, stays_per_year=400, inpatient_detail=False)
    simulate(hospital, tmp_path / "meds")
    [file] = (tmp_path / "meds/data").iterdir()
    # Identical events in different files would count once.
    events = pq.read_table(file)
    events = events.filter(~events.to_pandas().duplicated().to_numpy())
    pq.write_table(events, file)
    in_order = tables()
    file.unlink()
    for number, rows in enumerate(np.array_split(default_rng(0).permutation(len(events)), 3)):
        pq.write_table(events.take(rows), file.with_name(f"{number}.parquet"))
    assert tables() == in_order
