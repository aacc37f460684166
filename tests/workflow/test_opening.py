"""What a run refuses or clears before its first job, and what it has its jobs watch."""

import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import ehrdrift
from ehrdrift import api
from ehrdrift.errors import StudyError
from ehrdrift.jobs import job
from ehrdrift.plan import code
from ehrdrift.plan.opening import open_run, require_plain_path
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
    open_run(Plan(validate_study(STUDY | changes), SCRIPTS).graph)


def mine(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("mine")
    return Path(path)


@pytest.mark.parametrize("path", ["report.html", "y/cohort.parquet", "y/decay/metrics.csv"])
def test_a_file_of_the_users_is_not_taken_for_an_old_result(path):
    file = mine(path)
    with pytest.raises(StudyError, match="which no run in this folder wrote"):
        opened()
    assert file.read_text() == "mine"


def test_the_users_other_files_can_share_the_output():
    files = [mine(path) for path in ("y/notes.csv", "y/decay/notes.csv", "figures/y/decay/a.png")]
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
        outputs = {"scores": str(tmp_path / f"{'0' * 16}.pickle")}
        with drafts_of(outputs, tmp_path / "job.log", tmp_path) as drafts:
            Path(drafts["scores"]).touch()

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


def test_a_dict_never_takes_the_output_of_another_study(monkeypatch):
    monkeypatch.setattr(api, "_launch", lambda study, *options: study.output)
    study = {key: value for key, value in STUDY.items() if key != "output"}
    tables = [pd.DataFrame({"y": [y]}) for y in (0, 1)]
    calls = [(study, tables[0]), (study, tables[1]), (study | {"seed": 1}, tables[0]), (study,)]
    outputs = [ehrdrift.run(*call) for call in calls]
    assert len({*outputs, Path("results/study")}) == 5
    assert ehrdrift.run(*calls[0]) == outputs[0]
    assert {file.stat().st_mode & 0o077 for file in Path().glob("results/*/ehrdrift-*")} == {0}

    study["output"] = "out"
    mine("out/summary.json").write_text(json.dumps({"study": STUDY}))
    assert ehrdrift.run(study | {"seed": 1}) == Path("out")
    renamed = study | {"tasks": {"z": {"label": "z"}}}
    refused = partial(pytest.raises, StudyError, match="holds the results of a study with other")
    # A dict's own results give way to next month's data, or to a task with a new name.
    assert ehrdrift.run(study, tables[0]) == ehrdrift.run(renamed) == Path("out")
    with refused():
        ehrdrift.run(renamed, tables[0])
    shutil.rmtree("out-input")  # as if a study file had written them
    for other in ((study, tables[0]), (renamed,)):
        with refused():
            ehrdrift.run(*other)


@pytest.mark.parametrize("error", [ValueError, StudyError])
def test_no_message_of_an_error_reaches_a_log(tmp_path, monkeypatch, error):
    monkeypatch.setattr("ehrdrift.jobs.Interruption.watch", lambda: None)
    opened()
    log, outputs, name = tmp_path / "job.log", {"scores": f"{'0' * 16}.pickle"}, "Jo Mock"
    with pytest.raises(SystemExit) as stop, job(str(log), outputs, "_steps/errors"):
        try:
            float(name)
        except ValueError as cause:
            raise error(name) from cause
    assert name not in log.read_text() + str(stop.value)
    [details] = [*Path().glob("_steps/last-crash.txt"), *Path().glob("_steps/errors/*")]
    assert name in details.read_text()
    assert error is StudyError or "float(name)" in log.read_text()


@pytest.mark.parametrize("output", ["out/{task}", "<results>/x"])
def test_a_placeholder_in_the_output_is_refused(output):
    with pytest.raises(StudyError, match=r"for a placeholder|as wildcards"):
        opened(output=output)


@pytest.mark.parametrize("output", ["$(date)", "`date`", "it's; date", 'a"b', "a\nb"])
def test_a_cluster_gets_no_output_that_its_shell_would_interpret(output):
    require_plain_path(Path("/scratch/my results/décès_2020-06.v2"))
    with pytest.raises(StudyError, match="a shell would interpret"):
        require_plain_path(Path(output))
