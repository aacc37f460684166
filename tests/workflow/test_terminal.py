"""What a user sees on the terminal."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from checkouts import Checkout
from studies import ROOT, drifting_table, open_data, table_study


@pytest.fixture
def checkout(tmp_path):
    return Checkout.copied_to(tmp_path)


def failure(checkout, study):
    finished = checkout.snakemake(study)
    assert finished.returncode == 1
    assert "Traceback" not in finished.stdout
    assert finished.stdout.count("ehrdrift: ") == 1
    message = finished.stdout.partition("ehrdrift: ")[2]
    assert len(message) < 700, "the message is the last thing that is printed, and is short"
    return message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bootstrap": 10}, "unknown key 'bootstrap'. Did you mean 'bootstraps'?"),
        ({"data": {"path": "nowhere.csv"}}, "there is no file at 'nowhere.csv'"),
        ({"data": {"time": "days"}}, "no column 'days'. Did you mean 'day'?"),
        (
            {"groups": {"a": {"columns": ["bp_*"]}, "b": {"columns": ["noise"]}}},
            "groups.a.columns: 'bp_*' matches no column",
        ),
        (
            {"models": {"m": {"type": "sklearn.tree.Forest"}}},
            "models.m.type: 'sklearn.tree.Forest'",
        ),
        ({"output": "."}, "output: '.' holds the input"),
    ],
)
def test_a_mistake_ends_in_one_short_message(checkout, change, message):
    assert message in failure(checkout, table_study(checkout.root, drifting_table(300), **change))


def test_a_training_window_of_one_class_names_the_date_that_would_do(checkout):
    table = drifting_table(300)
    table.loc[table.day < "2016", "y"] = 0
    message = failure(checkout, table_study(checkout.root, table))
    assert "0 patients with the outcome" in message
    assert "train_until: 2016" in message


def test_a_hundred_patients_are_too_few_to_train_on(checkout):
    study = {
        "data": {"format": "meds", "path": str(open_data("mimic-iv-demo-meds"))},
        "tasks": {"mortality": {"outcome": "death"}},
        "groups": {"labs": {"codes": ["LAB//*"], "window": "14d", "values": ["last"]}},
    }
    assert "too few" in failure(checkout, study)


def test_no_part_of_the_demo_reaches_a_study(checkout):
    assert "simulate" in checkout.scheduled(None)
    jobs = checkout.scheduled(table_study(checkout.root, drifting_table(10), analyses={}))
    assert {job.split("/")[0] for job in jobs} == {
        *("table", "cohort", "features", "summarise_description", "report")
    }
    assert not [job for job in jobs if "long_stay" in job or "labs" in job]


def test_one_subset_a_job_gives_every_subset_its_own(checkout):
    analyses = {"attribution": {"subsets_per_job": 1}}
    jobs = checkout.scheduled(table_study(checkout.root, drifting_table(10), analyses=analyses))
    assert sum(job.startswith("fit/") for job in jobs) == 7


def test_odd_names_and_a_file_dated_tomorrow_run_to_the_report(checkout):
    study = table_study(checkout.root, drifting_table(300), analyses={"decay": {}})
    study["tasks"] = {"décès à 30 jours": {"label": "y"}}
    study["groups"] = {"vital signs": {"columns": ["steady"]}}
    file = Path(study["data"]["path"]).rename(checkout.root / "visits {2020}.csv")
    os.utime(file, (tomorrow := time.time() + 86400, tomorrow))  # as if unzipped further west
    study["data"]["path"] = str(file)
    checkout.run(study | {"output": "my results/it's $(here); *"})
    [report] = checkout.root.glob("my results/*/report.html")
    assert report.parent.name == "it's $(here); *"
    assert "décès à 30 jours" in report.read_text()


def test_accents_in_an_ascii_locale_get_a_message(checkout):
    study = table_study(checkout.root, drifting_table(300), analyses={})
    snakemake = checkout.command(study | {"tasks": {"décès": {"label": "y"}}})
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    environment = checkout.environment | locale
    refused = subprocess.run(snakemake, cwd=checkout.root, env=environment, capture_output=True)
    assert b"cannot name a file in this locale. Set PYTHONUTF8=1." in refused.stderr
    assert b"Traceback" not in refused.stderr


def test_the_papers_study_plans_127_subsets_of_three_tasks(checkout):
    jobs = checkout.scheduled((ROOT / "config/studies/feature-attribution.yaml").read_text())
    assert sum("/subsets-" in job for job in jobs) == 3 * 11


EHRDRIFT = [sys.executable, "-m", "ehrdrift"]


@pytest.mark.parametrize(
    "line",
    [
        "__use_yte__: true\nnote: ?str(open('marker', 'w'))",
        "note: !!python/object/apply:os.mkdir [marker]",
    ],
)
def test_a_study_file_runs_no_code(tmp_path, line):
    study = table_study(tmp_path, drifting_table(10))
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study) + line)
    refused = subprocess.run([*EHRDRIFT, "run", "study.yaml"], cwd=tmp_path, capture_output=True)
    assert (refused.returncode, refused.stderr[:10]) == (1, b"ehrdrift: ")
    assert not (tmp_path / "marker").exists()


def test_sigterm_to_check_leaves_no_rows(tmp_path):
    study = table_study(tmp_path, drifting_table(10_000))
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    command = [*EHRDRIFT, "check", "study.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as check:
        while not any(
            name.endswith(".parquet") for *_, names in os.walk(temporary) for name in names
        ):
            assert check.poll() is None
            time.sleep(0.01)
        assert {folder.stat().st_mode & 0o077 for folder in temporary.iterdir()} == {0}
        check.send_signal(signal.SIGTERM)
        assert (check.communicate()[1], check.returncode) == (b"", 130)
    assert not list(temporary.iterdir())


def test_a_home_folder_that_cannot_be_written_stops_nothing(checkout):
    study = table_study(checkout.root, drifting_table(20), analyses={})
    (home := checkout.root / "home").touch()  # under which not even root can create a folder
    environment = {k: v for k, v in checkout.environment.items() if not k.startswith("XDG_")}
    for command in (checkout.command(study), [*EHRDRIFT, "run", "study.yaml"]):
        options = {"cwd": checkout.root, "env": environment | {"HOME": str(home)}}
        finished = subprocess.run(command, capture_output=True, text=True, **options)
        assert finished.returncode == 0, finished.stderr
        (checkout.root / "results/study/report.html").unlink()
