"""The PhysioNet 2019 study file, on a few of its patients."""

import pandas as pd
import pytest
import yaml

from studies import ROOT, open_data, run_study

ONE_PATIENT_IN = 100


@pytest.fixture(scope="module")
def hours():
    files = sorted(open_data("physionet2019-sepsis").glob("hospital_?.parquet"))
    hours = pd.concat(pd.read_parquet(file).assign(hospital=file.stem[-1]) for file in files)
    return hours[hours.patient.isin(hours.patient.unique()[::ONE_PATIENT_IN])]


@pytest.fixture(scope="module")
def run(hours, tmp_path_factory):
    folder = tmp_path_factory.mktemp("physionet")
    hours.drop(columns="hospital").to_parquet(folder / "hours.parquet", index=False)
    study = yaml.safe_load((ROOT / "config/studies/physionet.yaml").read_text())
    study["data"]["path"] = str(folder / "hours.parquet")
    return run_study(folder, **study | {"analyses": {}})


def test_every_hour_has_the_publishers_label(hours, run):
    cohort = run.cohort().sort_values(["subject_id", "prediction_time"])
    hours = hours.sort_values(["patient", "ICULOS"])
    assert hours.groupby("patient").SepsisLabel.sum().max() == 10
    assert list(cohort.subject_id) == list(hours.patient)
    assert list(cohort.label) == list(hours.SepsisLabel)
    assert list(cohort.period) == list(hours.hospital.map({"A": "2001", "B": "2002"}))


def test_the_features_are_the_other_columns_and_never_iculos(hours, run):
    blocks = [run.block(group) for group in run.plan.study.groups]
    names = {column[0].partition("//")[2] for block in blocks for column in block.columns}
    recorded = set(hours.dropna(axis=1, how="all").columns)
    assert names == recorded - {"ICULOS", "SepsisLabel", "patient", "hospital"}
