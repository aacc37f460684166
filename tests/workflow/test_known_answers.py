"""Whole studies whose answers were planted, or measured independently."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from checkouts import Checkout
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from studies import ROOT, nhanes_study, open_data, run_study

# One independent run of 127 LightGBM models on NHAMCS: each group's initial value and decay.
NHAMCS = {
    "demographics": (0.039, -0.004),
    "vitals": (0.032, -0.009),
    "comorbidities": (0.049, -0.008),
    "complaints": (0.055, 0.001),
    "orders": (0.078, -0.019),
    "diagnoses": (0.073, 0.078),
    "medications": (0.081, -0.003),
}


def group_values(shapley, quantity):
    chosen = shapley.query("level == 'group' and subgroup == 'all' and quantity == @quantity")
    return chosen.set_index("name")


def auroc_verdicts(verdicts):
    return verdicts.query("metric == 'auroc' and subgroup == 'all'").set_index("period").verdict


def test_the_demo_blames_the_planted_group_and_credits_no_noise(tmp_path):
    Checkout.copied_to(tmp_path).run(None)
    output = tmp_path / "results/demo"
    shapley = pd.read_csv(output / "long_stay/attribution/shapley.csv")
    [planted] = yaml.safe_load((output / "simulated/truth.json").read_text())["drift"]
    assert list(group_values(shapley, "decay").query("blamed").index) == [planted["group"]]
    noise = group_values(shapley, "initial").loc["noise"]
    assert noise.lower < 0
    assert abs(noise.estimate) < 0.01
    verdicts = auroc_verdicts(pd.read_csv(output / "long_stay/decay/verdicts.csv"))
    assert "decayed" not in set(verdicts.loc[:2013])
    assert set(verdicts.loc[2015:]) == {"decayed"}
    for file in [
        *output.glob("long_stay/**/*.csv"),
        output / "report.html",
        output / "summary.json",
    ]:
        assert "simulated" in file.read_text() or file.read_text().count("\n") == 1, file
    pictures = {file.with_suffix("") for file in output.glob("figures/**/*.png")}
    assert len(pictures) >= 5
    assert pictures == {file.with_suffix("") for file in output.glob("figures/**/*.pdf")}


@pytest.mark.parametrize(("seconds", "auroc"), [(1, 0.5), (0, 1.0)])
def test_the_label_as_a_code_helps_only_up_to_the_prediction_time(tmp_path, seconds, auroc):
    simulate(
        Hospital(start=2010, end=2011, stays_per_year=2000, inpatient_detail=False),
        tmp_path / "meds",
    )
    study = {
        "data": {"format": "meds", "path": str(tmp_path / "meds")},
        "tasks": {"stay": {"outcome": "long_stay"}},
        "train_from": 2010,
    }
    cohort = run_study(tmp_path, **study, analyses={}).cohort().dropna(subset="label")
    planted = {
        "subject_id": cohort.subject_id,
        "time": cohort.prediction_time + pd.Timedelta(seconds=seconds),
        "code": "PLANTED//" + cohort.label.astype(int).astype(str),
    }
    pq.write_table(pa.table(planted), tmp_path / "meds/data/planted.parquet")
    groups = {"planted": {"codes": ["PLANTED//*", "NOISE//*"], "window": "1h"}}
    run = run_study(tmp_path, **study, groups=groups, analyses={"decay": {}}, bootstraps=50)
    found = run.table("decay/metrics").query("metric == 'auroc'").estimate
    assert list(found) == pytest.approx([auroc, auroc], abs=0.04)


@pytest.mark.parametrize("clustered", [False, True])
def test_nhamcs_decays_because_of_its_diagnoses(tmp_path, clustered):
    study = yaml.safe_load((ROOT / "config/studies/nhamcs.yaml").read_text())
    study["data"]["path"] = str(open_data("nhamcs-ed") / "visits_2015_2021.csv.gz")
    if not clustered:
        del study["data"]["cluster"]
    run = run_study(tmp_path, **study, refits=1, bootstraps=200, analyses=["decay", "attribution"])
    initial, decay = (
        group_values(run.table("attribution/shapley"), q) for q in ("initial", "decay")
    )
    assert list(decay.query("blamed").index) == ["diagnoses"]
    if not clustered:
        assert auroc_verdicts(run.table("decay/verdicts"))["2021"] == "decayed"
        for name, expected in NHAMCS.items():
            found = initial.estimate[name], decay.estimate[name]
            assert found == pytest.approx(expected, abs=0.015), name


def test_nhanes_does_not_decay(tmp_path):
    run = run_study(
        tmp_path,
        **nhanes_study(),
        train_until=2002,
        analyses=["decay"],
    )
    verdicts = auroc_verdicts(run.table("decay/verdicts"))
    assert list(verdicts.index) == [str(year) for year in range(2003, 2018, 2)]
    assert "decayed" not in set(verdicts)
    auroc = run.table("decay/metrics").query("metric == 'auroc'").set_index("period").estimate
    assert list(auroc["reference":"2009"]) == pytest.approx(
        [0.861, 0.876, 0.879, 0.857, 0.855], abs=0.02
    )
    assert auroc["2011":].isna().all()
