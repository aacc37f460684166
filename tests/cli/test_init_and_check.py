import re

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ehrdrift.cli.main import main
from ehrdrift.cli.proposing.writing import flow
from ehrdrift.study.reading import StudyLoader, read_study
from hospitals import frame, stay
from studies import drifting_table, open_data, table_study


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def proposed(data):
    assert main(["init", str(data)]) == 0
    return read_study(["study.yaml"])


def said(capsys, *command, code=0):
    capsys.readouterr()
    assert main(command) == code
    return " ".join("".join(capsys.readouterr()).split())


@given(st.lists(st.text(min_size=1) | st.sampled_from(["No", "0123", "a: b", "#", "~", "1e3"])))
def test_any_name_is_written_as_text(names):
    assert yaml.load(flow(names), StudyLoader) == yaml.safe_load(flow(names)) == names


def test_a_table_with_awkward_columns(capsys):
    table = drifting_table(200).rename(columns={"day": "Visit Date", "noise": "it's: #1"})
    table["Status at end"] = np.where(table.pop("y"), "Expired", "Home")
    table = table.rename(columns={"Status at end": "Outcome", "patient": "PatientID"})
    table.insert(0, "birth_date", "1950-01-" + (table.index % 18 + 10).astype(str))
    table["pulse"] = np.where(table.index % 9, 60 + table.index % 50, -9)
    table.to_csv("visits.csv", sep=";", index=False)
    study = proposed("visits.csv")
    assert (study.data.time, study.data.subject) == (("Visit Date",), "PatientID")
    assert (study.data.missing, study.tasks["outcome"].positive) == (("-9",), ("Expired",))
    assert {name: group.columns for name, group in study.groups.items()} == {
        "demographics": ("sex",),
        "vitals": ("pulse",),
        "other": ("steady", "fragile", "it's: #1"),
    }
    shown = said(capsys, "check", "study.yaml")
    outcomes = (table.Outcome[:200] == "Expired").sum()
    assert f"2015 200 200 200 {outcomes} {outcomes / 200:.1%} training" in shown
    assert "In no group: 2 columns birth_date, risk" in shown
    assert "already there" in said(capsys, "init", "visits.csv", code=1)


@pytest.mark.parametrize("form", ["events", "meds"])
def test_events_get_a_group_for_each_family(tmp_path, capsys, form):
    events = [*stay(1, "2015-03-01 10:00", "2015-03-05 10:00"), (1, None, "GENDER//F")]
    events += [(1, "2015-03-01 09:00", "LAB//a", 2.5), (1, "2015-03-01 09:00", "DRUG//b")]
    (tmp_path / "data").mkdir()
    frame(events).to_csv("events.csv", index=False)
    frame(events).to_parquet("data/0.parquet")
    study = proposed("events.csv" if form == "events" else ".")
    assert study.data.format == form
    assert {name: (group.codes, bool(group.values)) for name, group in study.groups.items()} == {
        "demographics": (("GENDER//*",), False),
        "drug": (("DRUG//*",), False),
        "lab": (("LAB//*",), True),
    }


@pytest.mark.parametrize(
    ("name", "form"),
    [("mimic-iv-demo", "mimic"), ("mimic-iv-demo-omop", "omop"), ("nhanes-mortality", "table")],
)
def test_the_format_of_public_data(name, form):
    assert proposed(open_data(name)).data.format == form


def test_data_that_cannot_be_used_gets_a_message(tmp_path, capsys):
    pd.DataFrame({"a": [1, 2], "y": [0, 1]}).to_csv("undated.csv")
    (tmp_path / "empty").mkdir()
    assert "no column of dates or years" in said(capsys, "init", "undated.csv", code=1)
    assert "there is no file at 'absent.csv'" in said(capsys, "init", "absent.csv", code=1)
    assert "Name a file in it" in said(capsys, "init", "empty", code=1)
    assert "no study file" in said(capsys, "run", "--dry-run", "absent.yaml", code=1)
    assert not (tmp_path / "study.yaml").exists()


def test_check_tells_outcomes_from_the_patients_who_had_them(tmp_path, capsys):
    table = drifting_table(200)
    audit = {"groups": {}, "models": {"vendor": {"type": "scores", "column": "risk"}}}
    study = table_study(tmp_path, pd.concat([table, table.assign(risk=table.risk / 2)]), **audit)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    cases = table.y[:200].sum()
    row = f"2015 200 400 400 {2 * cases} {cases / 200:.1%} {cases} reference"
    assert row in said(capsys, "check", "study.yaml")


def test_check_gives_the_totals_of_shifted_dates(capsys):
    (table := drifting_table(100, years=(2150, 2151))).to_csv("visits.csv", index=False)
    proposed("visits.csv")
    assert f"200 samples and {table.y.sum()} outcomes" in said(capsys, "check", "study.yaml")


def test_check_fails_where_training_would(tmp_path, capsys):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(table_study(tmp_path, drifting_table(30))))
    assert "a model needs at least 20 of each" in said(capsys, "check", "study.yaml", code=1)


def test_doubtful_patients_and_labels_are_marked(tmp_path):
    table = drifting_table(100).rename(columns={"y": "aki", "patient": "sample_id"})
    table = table.assign(mrn=table.index // 2, patient_no_show=table.index % 2)
    table.assign(hx_sepsis=table.index % 3 == 0).to_csv("visits.csv", index=False)
    assert proposed("visits.csv").data.subject == "mrn"
    text = (tmp_path / "study.yaml").read_text()
    assert re.search(r"subject: mrn +# CHECK.*sample_id", text)
    assert re.search(r"label: .*# CHECK.*aki|label: aki.*# CHECK", text)


def test_a_table_of_scores_alone_is_audited():
    drifting_table(100)[["patient", "day", "risk", "y"]].to_csv("scores.csv", index=False)
    assert proposed("scores.csv").models["deployed"].given


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--until cohort study.yaml", "put the study file 'study.yaml' before the flags"),
        ("--config seed", "Config entries have to be defined as name=value"),
        ("--cores x", "number of cores"),
        ("--directory absent", "there is no folder 'absent'"),
    ],
)
def test_wrong_flags_get_one_line(capsys, flags, complaint):
    assert complaint in said(capsys, "run", *flags.split(), code=2)
