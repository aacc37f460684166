"""Tables do not depend on how the work is split."""

from checkouts import Checkout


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
