"""Which digests a change moves. `test_reruns` shows that Snakemake schedules just those jobs."""

import os
import re
import sys
from pathlib import Path

import pytest

from ehrdrift import registry
from ehrdrift.checksums import KNOWN
from ehrdrift.errors import StudyError
from ehrdrift.plan import code
from ehrdrift.plan.libraries import LIBRARIES, release
from ehrdrift.plan.opening import open_run
from ehrdrift.plan.plan import Plan
from ehrdrift.scratch import RUN_FOLDER
from ehrdrift.study.reading import validate_study
from studies import ROOT, SCRIPTS

TABLE = {
    "data": {"format": "table", "path": "visits/*.csv", "time": "day"},
    "tasks": {"y": {"label": "y"}},
    "groups": {name: {"columns": [name]} for name in "ab"},
}
EVENTS = {"tasks": {"y": {"outcome": "death"}}, "groups": {"a": {"codes": ["A"]}}}
SOURCES = [file.read_text() for file in (ROOT / "src").rglob("*.py")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Planning parses no file, so these can be empty."""
    monkeypatch.chdir(tmp_path)
    create("visits/1.csv", "wards.csv", "labels/1.parquet", "meds/data/1.parquet", "patients.csv")
    create("mimic/hosp/patients.csv", "mimic/hosp/admissions.csv")
    create("omop/person.csv", "omop/visit_occurrence.csv")


def create(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def digests(study):
    steps = Plan(validate_study(study), SCRIPTS).graph.steps
    return {
        "/".join([rule, *(value for _, value in sorted(own))]): step.digest
        for (rule, own), step in steps.items()
    }


def moved(before, after):
    return {job for job, digest in after.items() if before.get(job) != digest}


def fits(jobs):
    return {job.split("/")[1] for job in jobs if job.startswith("fit/")}


@pytest.mark.parametrize(
    "change",
    [{"bootstraps": 60}, {"metrics": ["auroc"]}, {"margins": {"auroc": 0.1}}, {"threshold": 0.3}],
)
def test_how_models_are_judged_trains_nothing_even_for_a_triggered_policy(change):
    assert validate_study(TABLE).analyses.retraining.policies["triggered"].when == "decayed"
    jobs = moved(digests(TABLE), digests(TABLE | change))
    assert "summarise_retraining/y" in jobs
    assert {re.split("[/_]", job)[0] for job in jobs} == {"summarise", "figures", "report"}


def test_a_new_last_group_trains_only_what_holds_it():
    before = digests(TABLE)
    jobs = moved(before, digests(TABLE | {"groups": TABLE["groups"] | {"c": {"columns": ["c"]}}}))
    assert {"baseline", "diagnosis", "refits-all-part-0"} < fits(before)
    assert fits(jobs) == fits(before) - {"subsets-1", "subsets-2"} | {"subsets-4"}
    assert {job for job in jobs if job.startswith(("table", "cohort", "features"))} == {
        "features/groups.c/0/y"
    }


def with_data(study, **data):
    return study | {"data": study.get("data", {}) | data}


MEDS = with_data(EVENTS, format="meds", path="meds")
QUERIED = with_data(TABLE, query="FROM data JOIN 'wards*.csv' USING (ward)")
LABELLED = MEDS | {"tasks": {"y": {"labels": "labels"}}}


@pytest.mark.parametrize(
    ("study", "file"),
    [
        (TABLE, "visits/2.csv"),
        (QUERIED, "wards-new.csv"),
        (LABELLED, "labels/more/2.parquet"),
        (MEDS, "meds/metadata/codes.parquet"),
        (with_data(MEDS, patients="patients*.csv"), "patients-2.csv"),
        (with_data(EVENTS, format="mimic", path="mimic"), "mimic/icu/chartevents.csv.gz"),
        (with_data(EVENTS, format="omop", path="omop"), "omop/measurement/part-0.parquet"),
    ],
)
def test_a_file_added_edited_or_removed_moves_all_that_follows(study, file):
    before = digests(study)
    following = before.keys() - ({"events"} if study is LABELLED else set())
    create(file)
    added = digests(study)
    assert moved(before, added) == following
    os.utime(file, (1, 1))
    assert moved(added, digests(study)) == following
    Path(file).unlink()
    create(f"{Path(file).parent}/notes.md")
    assert digests(study) == before


def test_an_edit_that_keeps_the_size_and_the_time_moves_all_that_follows():
    (file := Path("visits/1.csv")).write_text("day,y\n2020,0")
    before, stat = digests(TABLE), file.stat()
    for content, expected in (("day,y\n2020,1", before.keys()), ("day,y\n2020,0", set())):
        while file.stat().st_ctime_ns == stat.st_ctime_ns or file.read_text() != content:
            file.write_text(content)
            os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        assert moved(before, digests(TABLE)) == expected


def test_a_later_plan_reads_no_file_that_is_untouched(monkeypatch):
    monkeypatch.setenv(RUN_FOLDER, "")  # so that what a run sets is undone
    before = digests(TABLE)
    open_run(Plan(validate_study(TABLE), SCRIPTS).graph)
    KNOWN.clear()  # as in a cluster's job
    monkeypatch.delattr("hashlib.file_digest")
    assert digests(TABLE) == before


def test_labels_inside_the_output_are_refused():
    with pytest.raises(StudyError, match=r"holds the input 'labels/1\.parquet'"):
        digests(LABELLED | {"output": "labels"})


def test_code_that_is_loaded_by_name_counts_for_the_jobs_that_load_it():
    network = code.reached(SCRIPTS / "fit.py", [registry.MODELS["mlp"]])
    assert "ehrdrift.models.neural.objectives" in network
    summary = code.reached(SCRIPTS / "summarise.py", ["ehrdrift.analyses.decay.tables"])
    assert {path.partition(":")[0] for path in registry.METRICS.values()} <= set(summary)
    subsets = code.reached(SCRIPTS / "fit.py", ["ehrdrift.analyses.attribution.fits"])
    assert "ehrdrift.stats.alerts" not in subsets


def test_the_package_imports_nothing_in_a_way_that_digests_miss():
    tables = {name for text in SOURCES for name in code.LOOKUP.findall(text)}
    assert tables - {"ANALYSES", "EVENT_SOURCES", "OUTCOMES"} == code.LOADED_BY_JOBS.keys()
    statement = re.compile(r"^ *(?:from (\S+) import |import (\S+)(?: as \w+)?$)", re.MULTILINE)
    names = {(a or b).partition(".")[0] for text in SOURCES for a, b in statement.findall(text)}
    only_validate = {"pydantic", "pydantic_core", "yaml"}
    only_launch = {"snakemake", "snakemake_interface_logger_plugins", "tqdm"}
    assert names - sys.stdlib_module_names - only_validate - only_launch <= {"ehrdrift", *LIBRARIES}


def test_a_release_is_the_one_that_the_library_reports():
    for library in ("duckdb", "sklearn", "xgboost"):
        assert release(library) == __import__(library).__version__


def test_an_outside_classifier_is_retrained_when_its_base_is_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("ward_base.py").write_text("from sklearn.svm import SVC\nclass Base(SVC): ...")
    Path("ward_model.py").write_text("from ward_base import Base\nclass Model(Base): ...")
    study = TABLE | {"models": {"own": {"type": "ward_model.Model"}}}
    before = digests(study)
    Path("ward_base.py").write_text("class Base: depth = 2")
    code.outside_digest.cache_clear()
    assert fits(moved(before, digests(study))) == fits(before) != set()


def test_an_outside_classifier_is_retrained_when_its_name_is_reassigned(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("ward_kinds.py").write_text("from sklearn.svm import SVC as Deep, NuSVC as Wide")
    Path("ward_choice.py").write_text("from ward_kinds import Deep as Best")
    study = TABLE | {"models": {"own": {"type": "ward_choice.Best"}}}
    before = digests(study)
    Path("ward_choice.py").write_text("from ward_kinds import Wide as Best")
    code.outside_digest.cache_clear()
    assert fits(moved(before, digests(study))) == fits(before) != set()
