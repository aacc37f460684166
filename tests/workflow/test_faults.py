"""After a kill, a full disk or a failed job, the same command ends with a clean run's tables."""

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
    """When each job's files were written."""
    folders = ("first_task", "figures", "_steps/table", "_steps/features", "_steps/fit")
    files = (file for folder in folders for file in (output / folder).rglob("*"))
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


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

    def kill_job(self):
        os.kill(int((self.folder / "held").read_text()), signal.SIGKILL)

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


@pytest.mark.parametrize("edited", ["src/ehrdrift/sources/table.py", "copy.csv"])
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
    assert not list(output.glob("stay/*"))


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


def test_a_failed_run_leaves_no_earlier_result(checkout, clean, study, output):
    shutil.copytree(clean, output)
    features = {file: at for file, at in written(output).items() if "features" in file.parts}
    broken = {"first_model": {"type": "lightgbm", "params": {"num_leaves": 1}}}
    failed = checkout.snakemake(study | {"models": broken})
    assert failed.returncode == 1
    assert "num_leaves" in failed.stdout.partition("ehrdrift: ")[2]
    assert not [*output.glob("report.html"), *output.glob("summary.json")]
    assert not [*output.glob("first_task/decay/*"), *output.glob("figures/**/*.png")]
    checkout.run(study)
    assert results(output) == results(clean)
    assert features
    assert features.items() <= written(output).items()


def test_a_forced_run_that_fails_leaves_no_report_and_spares_other_files(checkout, tmp_path):
    study = table_study(tmp_path, drifting_table(20), groups={}, analyses={})
    output, file = tmp_path / "output", Path(study["data"]["path"])
    study["output"], thesis = str(output), tmp_path / "shared/thesis.txt"
    thesis.parent.mkdir()
    thesis.touch()
    (output / "_steps").mkdir(parents=True)
    (output / "_steps/scratch").symlink_to(thesis.parent)
    checkout.run(study)
    assert (
        "--touch cannot keep results" in checkout.snakemake(study | {"seed": 1}, "--touch").stdout
    )
    assert (output / "report.html").exists()

    stat = file.stat()
    file.write_text(file.read_text().replace("day", "dax"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert checkout.snakemake(study, "--forceall").returncode
    assert not [*output.glob("report.html"), *output.glob("outcome/**/*.csv")]
    assert thesis.exists()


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
