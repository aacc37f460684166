"""The wheel, in an empty folder and with no network, on the docs' own commands."""

import re
import shlex
import subprocess
import sys

import pytest
import yaml

from installs import install, install_wheel
from studies import ROOT

pytestmark = pytest.mark.xdist_group("wheel")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("a user's home")
    subprocess.run([sys.executable, "-c", *blocks("tutorial.md", "python")], cwd=home, check=True)
    return home


def printed(installed, home, *command, code=0):
    finished = installed.run(home, *command)
    assert finished.returncode == code, finished.stdout + finished.stderr
    assert "Traceback" not in finished.stderr
    return " ".join((finished.stderr + finished.stdout).split())


def test_the_wheel_holds_the_workflow_and_does_not_use_the_checkout(installed, tmp_path):
    where = "from ehrdrift.plan.workflow import ROOT; print(ROOT)"
    assert printed(installed, tmp_path, sys.executable, "-c", where).startswith(str(installed.site))
    for file in ("_workflow/profiles/slurm/config.yaml", "study/schema.json", "py.typed"):
        assert (installed.site / "ehrdrift" / file).exists()


def test_the_tutorial(installed, home):
    init, check, run = map(shlex.split, blocks("tutorial.md", "sh"))
    printed(installed, home, *init)
    proposed = yaml.safe_load((home / "study.yaml").read_text())
    assert re.search(r"Possible leak: [^:]*(ward|other)", printed(installed, home, *check))
    assert not (home / "results").exists()

    [edited] = blocks("tutorial.md", "yaml")
    assert proposed["groups"].pop("other") == {"columns": ["ward"]}
    assert proposed == yaml.safe_load(edited) | {"periods": "year"}
    (home / "study.yaml").write_text(edited)
    answers = printed(installed, home, *run)
    assert re.search(r"decayed.*2021.*diag.*results/study/report\.html$", answers)
    assert "rule " not in answers
    assert printed(installed, home, *run, "--fail-on-decay", code=3) == answers


def test_the_python_page(installed, home):
    shown = printed(installed, home, sys.executable, "-c", "\n".join(blocks("python.md", "python")))
    assert re.search(r"2020 (stable|unclear) \d+ 2021 decayed", shown)
    assert "labs 0.22 vitals 0.12" in shown


def test_a_failure_is_one_message(installed, home):
    study = yaml.safe_load(blocks("tutorial.md", "yaml")[0])
    study["tasks"]["admitted"]["label"] = "admited"
    (home / "typo.yaml").write_text(yaml.safe_dump(study))
    expected = "ehrdrift: tasks.admitted.label: the data has no column 'admited'. Did you mean"
    said = printed(
        installed, home, "ehrdrift", "run", "-c1", "typo.yaml", "--fail-on-decay", code=1
    )
    assert said == f"{expected} 'admitted'?"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
def test_an_install_from_git_runs_the_demo(tmp_path):
    installed = install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    smaller = ("subgroups=[]", "analyses=[decay]", "refits=1")
    shown = printed(installed, tmp_path, "ehrdrift", "run", "--config", *smaller)
    assert "simulated" in shown
    assert shown.endswith("results/demo/report.html")
