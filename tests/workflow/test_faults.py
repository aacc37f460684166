"""After a kill, a full disk or a failed job, the same command ends with a clean run's tables."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pytest

from checkouts import Checkout
from ehrdrift.report.pictures import Picture
from ehrdrift.sources.simulated.hospital import simulate
from ehrdrift.study.simulation import Hospital
from studies import ROOT, drifting_table, table_study

pytestmark = pytest.mark.xdist_group("faults")

WRITING, IN_DUCKDB = "shutil.move", "shutil.rmtree"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.copied_to(tmp_path_factory.mktemp("checkout"))
    shutil.copy(ROOT / "tests/holding/sitecustomize.py", checkout.root / "src")
    return checkout


@pytest.fixture(scope="module")
def base(checkout):
    """The study. When all its tests have run, its input must be as it was."""
    study = table_study(checkout.root, drifting_table(300), refits=1, bootstraps=20)
    study |= {
        "tasks": {"first_task": {"label": "y"}},
        "groups": {"all": {"columns": ["steady", "fragile"]}},
        "models": {"first_model": {"type": "lightgbm"}},
        "metrics": ["auroc"],
        "analyses": {"decay": {}},
    }
    file = Path(study["data"]["path"])
    file.chmod(0o444)
    before = file.read_bytes(), file.stat().st_ctime_ns, file.parent.stat().st_mtime_ns
    yield study
    assert (file.read_bytes(), file.stat().st_ctime_ns, file.parent.stat().st_mtime_ns) == before


@pytest.fixture(scope="module")
def clean(checkout, base):
    checkout.run(base | {"output": "clean"})
    assert len(results(checkout.root / "clean")) > 15
    return checkout.root / "clean"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


@pytest.fixture
def study(base, output):
    return base | {"output": str(output)}


def results(output):
    files = (*output.glob("first_task/**/*.csv"), *output.glob("figures/**/*.png"))
    return {file.relative_to(output): file.read_bytes() for file in files}


def written(output):
    """When each job wrote its receipt."""
    files = (file for file in output.glob("_steps/*/**/*.json") if "scratch" not in file.parts)
    return {file: file.stat().st_mtime_ns for file in files}


def is_stale(output):
    """By the summary and the page, which must agree."""
    stale = json.loads((output / "summary.json").read_text())["stale"]
    assert (output / "report.html").read_text().count("This report is out of date") == stale
    return stale


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@dataclass
class Held:
    snakemake: subprocess.Popen
    folder: Path

    @property
    def printed(self):
        return (self.folder / "printed").read_text()

    def kill_job(self, number=signal.SIGKILL):
        os.kill(int((self.folder / "held").read_text()), number)

    def release(self):
        (self.folder / "released").touch()


@contextmanager
def held(checkout, study, script, event=WRITING):
    """A run that has reached a job of that script. Leaving the block kills all that is left."""
    folder = Path(mkdtemp(dir=checkout.root))
    with (folder / "printed").open("w") as printed:
        process = subprocess.Popen(
            checkout.command(study, cores=1, name=folder.name),
            cwd=checkout.root,
            env=checkout.environment | {"HOLD": f"{script},{event},{folder}", "TMPDIR": folder},
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        )
    run = Held(process, folder)
    try:
        wait_for(lambda: (folder / "held").exists() or process.poll() is not None)
        assert process.poll() is None, run.printed
        yield run
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_kills_at_every_stage_lose_only_the_running_job(checkout, clean, study, output, tmp_path):
    finished = {}

    def nothing_was_redone():
        assert finished.items() <= written(output).items()
        finished.update(written(output))

    with held(checkout, study, "table"):
        pass
    shutil.rmtree(checkout.root / ".snakemake")

    with held(checkout, study, "cohort", IN_DUCKDB) as run:
        nothing_was_redone()
    assert list(output.glob("_steps/**/ehrdrift-*")), "DuckDB spills beside the other records"
    assert not list(run.folder.glob("ehrdrift-*"))

    with held(checkout, study, "fit") as run:
        nothing_was_redone()
        run.kill_job()
        assert run.snakemake.wait() == 1
        assert "a job failed, or was killed" in run.printed

    # Snakemake alone. Its job lives on into the next run, and then tries to deliver half a table.
    with held(checkout, study, "summarise") as orphaned:
        nothing_was_redone()
        orphaned.snakemake.kill()
        orphaned.snakemake.wait()
        with held(checkout, study, "figures"):
            nothing_was_redone()
            orphaned.release()
            wait_for(lambda: "a later run has taken over" in orphaned.printed)

    checkout.run(study, "--directory", str(tmp_path / "elsewhere"))
    nothing_was_redone()
    assert results(output) == results(clean)
    assert (output / "report.html").exists()
    assert not list(output.glob("_steps/scratch/*"))


def test_one_output_takes_one_run_but_another_runs_beside_it(checkout, study, output, tmp_path):
    study |= {"analyses": {}}
    with held(checkout, study, "cohort", IN_DUCKDB) as run:
        refused = checkout.snakemake(study, "--directory", str(tmp_path / "elsewhere"))
        assert refused.returncode == 1
        assert "another run is writing to" in refused.stdout
        assert "Traceback" not in refused.stdout
        checkout.run(study | {"output": str(tmp_path / "other")})
        run.release()
        assert run.snakemake.wait() == 0, run.printed
    assert results(output) == results(tmp_path / "other") != {}


@pytest.mark.parametrize("edited", ["src/ehrdrift/sources/table_storing.py", "copy.csv"])
def test_a_job_whose_code_or_data_is_edited_keeps_nothing(checkout, study, output, edited):
    shutil.copyfile(study["data"]["path"], checkout.root / "copy.csv")
    study["data"] = study["data"] | {"path": "copy.csv"}
    with held(checkout, study, "table", IN_DUCKDB) as run:
        (checkout.root / edited).touch()
        run.release()
        assert run.snakemake.wait() == 1
    assert f"{edited}' changed during the run" in run.printed
    assert not written(output)


def test_meds_that_is_edited_after_it_was_indexed_fails_the_next_query(checkout, output, tmp_path):
    simulate(Hospital(start=2010, end=2011, stays_per_year=100, inpatient_detail=False), tmp_path)
    study = {
        "output": str(output),
        "data": {"format": "meds", "path": str(tmp_path)},
        "tasks": {"stay": {"outcome": "long_stay"}},
        "analyses": {},
    }
    [file] = tmp_path.glob("data/*")
    with held(checkout, study, "cohort", IN_DUCKDB) as run:
        file.touch()
        run.release()
        assert run.snakemake.wait() == 1
    assert f"{file}' changed during the run" in run.printed
    assert not list(output.glob("_steps/cohort/**/*.parquet"))


def test_machine_code_older_than_its_source_is_dropped(checkout, study):
    cache = checkout.root / "src/ehrdrift/stats/__pycache__"
    cache.mkdir(exist_ok=True)
    old, new = (cache / f"ranking.{name}-1.py311.1.nbc" for name in ("old", "new"))
    old.touch()
    new.touch()
    os.utime(old, (1, 1))
    with held(checkout, study, "table"):
        assert new.exists()
        assert not old.exists()


def test_the_last_results_stay_and_say_so_until_new_ones_are_whole(checkout, clean, study, output):
    shutil.copytree(clean, output)
    before = written(output)
    broken = {"first_model": {"type": "lightgbm", "params": {"num_leaves": 1}}}
    # Its description is finished, and differs, before the fit fails.
    failed = checkout.snakemake(study | {"models": broken, "describe": ["noise"]}, "--keep-going")
    assert failed.returncode == 1
    assert "num_leaves" in failed.stdout.partition("ehrdrift: ")[2]
    assert "noise" in next(output.glob("_steps/summarise_description/*/*/charac*")).read_text()
    assert is_stale(output)
    assert results(output) == results(clean)

    checkout.run(study)
    assert not is_stale(output)
    assert results(output) == results(clean)
    features = {file: at for file, at in before.items() if "features" in file.parts}
    assert set() < features.items() <= written(output).items()

    assert checkout.snakemake(study | {"seed": "x"}, "--dry-run").returncode
    assert not is_stale(output)
    missing = study | {"data": study["data"] | {"path": "not exported.csv"}}
    assert checkout.snakemake(missing).returncode
    assert is_stale(output)
    assert checkout.scheduled(study) == set()
    checkout.run(study)
    assert not is_stale(output)

    with held(checkout, study | {"note": "Killed."}, "report"):
        pass
    assert is_stale(output)
    assert results(output) == results(clean)


def test_what_was_forced_stays_outdated_until_it_has_run(checkout, clean, study, output):
    shutil.copytree(clean, output)
    assert "--touch cannot" in checkout.snakemake(study, "--touch").stdout
    assert "summarise_decay" in checkout.run(study, "--dag")
    assert not is_stale(output)
    checkout.run(study, "--forcerun", "fit", "--until", "fit", "--no-hooks")
    assert is_stale(output)
    assert results(output) == results(clean)
    later = {"summarise_decay/first_task", "figures/first_task/decay", "report"}
    assert checkout.scheduled(study) == later


def test_damaged_files_are_rebuilt_and_edited_results_change_nothing(
    checkout, clean, study, output
):
    shutil.copytree(clean, output)
    [table] = output.glob("_steps/table/*/rows.parquet")
    [features], [fit] = (output.glob(f"_steps/{rule}/**/*.p*") for rule in ("features", "fit"))
    os.truncate(table, 0)
    os.truncate(features, features.stat().st_size // 2)
    scores = bytearray(fit.read_bytes())
    scores[len(scores) // 2] ^= 1
    fit.write_bytes(scores)
    [stored] = output.glob("_steps/summarise_decay/*/*/metrics.csv")
    for file in (stored, *output.glob("first_task/decay/*.csv")):
        header, *rows = file.read_text().splitlines()
        file.write_text("\n".join([header, *reversed(rows)]))
    (output / "first_task/cohort.parquet").write_text("edited")
    (output / "summary.json").write_text("{}")

    rules = {job.partition("/")[0] for job in checkout.scheduled(study)}
    assert rules == {"table", "features", "fit", "summarise_decay", "report"}
    checkout.run(study)
    assert results(output) == results(clean)
    cohorts, summaries = (
        [(folder / name).read_bytes() for folder in (output, clean)]
        for name in ("first_task/cohort.parquet", "summary.json")
    )
    assert cohorts[0] == cohorts[1]
    assert json.loads(summaries[0])["tasks"] == json.loads(summaries[1])["tasks"]


def test_a_file_of_the_users_survives_in_every_folder(checkout, output, tmp_path):
    study = {
        "output": str(output),
        "data": {"format": "simulated", "end": 2011, "stays_per_year": 100},
        "tasks": {"stay": {"outcome": "long_stay"}},
        "groups": {},
        "analyses": {},
    }
    (output / "_steps/errors").mkdir(parents=True)
    (shared := tmp_path / "shared").mkdir()
    (output / "_steps/scratch").symlink_to(shared)
    checkout.run(study)
    mine = [folder / "mine.txt" for folder in (output, *output.rglob("*")) if folder.is_dir()]
    for file in mine:
        file.write_text("mine")
    [hospital] = output.glob("simulated/data/*.parquet")
    before = hospital.read_bytes()
    study["data"] |= {"stays_per_year": 90}
    checkout.run(study)
    assert all(file.read_text() == "mine" for file in mine)
    assert hospital.read_bytes() != before
    assert len(list(output.glob("_steps/events/*/events.parquet"))) == 1

    [events] = output.glob("_steps/events/*/events.parquet")
    events.with_name("notes.txt").touch()
    checkout.run(study, "--forcerun", "events", "--until", "events")
    assert list(output.glob("_steps/events/*/notes.txt"))


def test_a_new_column_is_stored_without_retraining_even_after_a_crash(checkout, study, output):
    study |= {"analyses": {"attribution": {}}, "bootstraps": 20}
    study["groups"] = {name: {"columns": [name]} for name in ("steady", "fragile")}
    checkout.run(study, "--until", "fit")
    study["groups"] |= {"noise": {"columns": ["noise"]}}
    with held(checkout, study, "table"):
        pass
    assert {
        job for job in checkout.scheduled(study) if job.startswith(("t", "c", "fe", "fit"))
    } == {
        "table",
        "features/first_task/groups.noise/0",
        "fit/first_task/first_model/subsets-4",
    }


def test_patients_rows_are_private_and_results_are_not(checkout, study, output):
    usual = os.umask(0o002)
    try:
        left = output / "_steps/cohort/earlier/samples.parquet"
        left.parent.mkdir(parents=True)
        left.touch()
        checkout.run(study | {"analyses": {}})
    finally:
        os.umask(usual)
    files = (file for file in output.rglob("*") if file.name != ".snakemake_timestamp")
    modes = {file: file.stat().st_mode & 0o777 for file in files if file.is_file()}
    private = {file for file in modes if "_steps" in file.parts or file.name == "cohort.parquet"}
    assert {modes[file] for file in private} == {0o600}
    assert {modes[file] for file in modes.keys() - private} == {0o664}
    assert (output / "_steps").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("stopped", ["job", "all"])
def test_sigterm_leaves_no_temporary_file(checkout, study, output, stopped):
    with held(checkout, study, "table") as run:
        assert list(output.glob("_steps/scratch/**/*.parquet"))
        if stopped == "job":
            run.kill_job(signal.SIGTERM)
        else:
            os.killpg(run.snakemake.pid, signal.SIGTERM)
        assert run.snakemake.wait()
    assert not [*output.glob("_steps/scratch/*"), *output.rglob("*.parquet")]
    assert ("ehrdrift: stopped" in run.printed) == (stopped == "all")


def test_what_left_the_study_leaves_the_report(checkout, clean, study, output):
    def shown():
        return (output / "report.html").read_text() + (output / "summary.json").read_text()

    def pictures(task):
        return [Picture(file, "").source for file in output.glob(f"figures/{task}/*/*.png")]

    shutil.copytree(clean, output)
    (output / "first_task/notes.txt").touch()
    traces = ["first_task", "first_model", *pictures("first_task")]
    assert all(trace in shown() for trace in traces[:2])
    assert any(trace in shown() for trace in traces[2:])

    study |= {"tasks": {"next_task": {"label": "y"}}, "models": {"next": {"type": "lightgbm"}}}
    printed = checkout.run(study)
    assert not any(trace in shown() for trace in traces)
    assert f"'{output}/first_task'" in printed.partition("Left from an earlier study")[2]
    assert (output / "first_task/notes.txt").exists()

    drawn = pictures("next_task")
    assert any(picture in shown() for picture in drawn)
    printed = checkout.run(study | {"analyses": {}})
    assert not any(picture in shown() for picture in drawn)
    assert "AUROC" not in (output / "summary.json").read_text()
    assert f"'{output}/next_task/decay'" in printed.partition("Left from an earlier study")[2]


def test_a_full_disk_is_named_and_the_run_resumes(checkout, clean, study, output, tmp_path):
    output.mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=4k tmpfs output"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=tmp_path).returncode:
        pytest.skip("a small file system cannot be mounted here")
    snakemake = shlex.join(checkout.command(study, cores=1))
    # The mount is seen only inside, so each state of the disk is copied out.
    script = f"""{mount}
        for size in 16k 128k 64m; do
            mount -o remount,size=$size output
            (cd {shlex.quote(str(checkout.root))} && {snakemake}) > $size.log 2>&1 || true
            cp -a output $size
        done"""
    subprocess.run([*private, script], cwd=tmp_path, env=checkout.environment, check=True)

    for size in ("16k", "128k"):
        message = (tmp_path / f"{size}.log").read_text().rpartition("ehrdrift: ")[2]
        assert "no space left on device" in message or "is full" in message
    assert results(tmp_path / "64m") == results(clean)
    midway, end = (
        {(file.relative_to(folder), at) for file, at in written(folder).items()}
        for folder in (tmp_path / "128k", tmp_path / "64m")
    )
    assert set() < midway < end
