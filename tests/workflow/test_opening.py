"""What a run refuses or clears before its first job, and what it has its jobs watch."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest

import ehrdrift
from ehrdrift import api
from ehrdrift.errors import StudyError
from ehrdrift.plan import code
from ehrdrift.plan.opening import open_run
from ehrdrift.plan.plan import Plan
from ehrdrift.scratch import RUN_FOLDER, drafts_of
from ehrdrift.study.reading import validate_study
from studies import SCRIPTS

STUDY = {
    "data": {"format": "table", "path": "../visits.csv", "time": "day"},
    "tasks": {"y": {"label": "y"}},
    "groups": {"a": {"columns": ["a"]}},
    "analyses": ["decay"],
    "output": ".",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "visits.csv").touch()
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv(RUN_FOLDER, "")  # so that what a run sets is undone


def opened(**changes):
    open_run(Plan(validate_study(STUDY | changes), SCRIPTS).graph, set())


def mine(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("mine")
    return Path(path)


@pytest.mark.parametrize(
    "path", ["report.html", "y/cohort.parquet", "y/decay/metrics.csv", "figures/y/decay/own.png"]
)
def test_a_file_of_the_users_is_not_taken_for_an_old_result(path):
    file = mine(path)
    with pytest.raises(StudyError, match="which no run in this folder wrote"):
        opened()
    assert file.read_text() == "mine"


def test_the_users_other_files_can_share_the_output():
    files = [mine(path) for path in ("y/notes.csv", "y/decay/notes.csv", "figures/y/own.png")]
    opened()
    assert all(file.exists() for file in files)


def test_an_output_can_start_at_home():
    assert validate_study(STUDY | {"output": "~/results"}).output == Path.home() / "results"


def test_a_job_keeps_nothing_of_an_outside_classifier_that_was_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name in list(code.SOURCE_FILES):  # which other tests' plans have left
        monkeypatch.delitem(code.SOURCE_FILES, name)
    (file := tmp_path / "edited_model.py").write_text("from sklearn.svm import SVC as Model")
    opened(models={"own": {"type": "edited_model.Model"}})

    def finish_a_job():
        with drafts_of({}, tmp_path / "job.log", tmp_path):
            pass

    finish_a_job()
    os.utime(file, (1, 1))
    with pytest.raises(StudyError, match=r"edited_model\.py' changed during the run"):
        finish_a_job()
    del sys.modules["edited_model"]  # as in a job of another model
    finish_a_job()


def test_a_second_call_cannot_swap_the_table_of_one_that_is_running(monkeypatch):
    study, own = STUDY | {"output": "out"}, mine("out-input/study.yaml")

    def launch(_, files, *options):
        with pytest.raises(StudyError, match="another run is writing"):
            ehrdrift.run(study, pd.DataFrame({"y": [2]}))
        return pd.read_parquet(api.read_study(files).data.path).y.item()

    monkeypatch.setattr(api, "_launch", launch)
    assert [ehrdrift.run(study, pd.DataFrame({"y": [y]})) for y in (0, 1)] == [0, 1]
    assert own.read_text() == "mine"
