"""The docs' study files, code, commands and links are tried against the package."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.cli import get_argument_parser

from documents import PAGES, blocks, completions, prose, study_examples
from ehrdrift.errors import StudyError
from ehrdrift.registry import ANALYSES, load
from ehrdrift.study.reading import read_study, validate_study
from studies import ROOT

DOCS = ROOT / "docs"
# Their code and commands need a user's files, and have tests of their own that supply them.
RUN_ELSEWHERE = ("tutorial.md", "command-line.md", "python.md")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def fault(study):
    try:
        validate_study(study)
    except StudyError as error:
        return str(error)
    return None


@pytest.mark.parametrize("text", [pytest.param(text, id=name) for name, text in study_examples()])
def test_a_yaml_block_is_part_of_a_valid_study(text):
    for studies in completions(text):
        faults = list(map(fault, studies))
        assert None in faults, faults


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda file: file.name)
def test_a_shipped_study_is_valid(file):
    is_whole = "data" in yaml.safe_load(file.read_text())
    # A part of a study is named after the whole one that it is merged over.
    whole = [] if is_whole else [file.with_stem(file.stem.partition("-")[0])]
    assert read_study([*whole, file]).tasks


def scripts():
    """Python blocks that open with an import. Others are fragments, or name their own file."""
    for page in PAGES:
        for code in blocks(page, "python"):
            if code.startswith(("import ", "from ")) and page.name not in RUN_ELSEWHERE:
                yield pytest.param(code, id=page.name)


@pytest.mark.parametrize("code", list(scripts()))
def test_a_python_block_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


def commands(program):
    """The arguments of each call of a program, in a shell block or in backticks."""
    found = set()
    for page in PAGES:
        lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
        for line in (*lines, *re.findall(r"`([^`\n]+)`", prose(page))):
            found |= {part.strip() for part in line.split("&&")}
    calls = (call for call in sorted(found) if call.startswith(f"{program} "))
    return [pytest.param(shlex.split(call, comments=True)[1:], id=call) for call in calls]


def absent_files(arguments):
    """Among the paths that start in one of the repository's folders."""
    paths = (path for path in arguments if re.match(r"(config|profiles|envs|tests)/", path))
    return [path for path in paths if not (ROOT / path).exists()]


@pytest.mark.parametrize("arguments", commands("snakemake"))
def test_snakemake_takes_the_flags_and_finds_the_files(arguments):
    own = [word for word in arguments if not word.startswith("--slurm-")]  # the plugin's
    flags = {word.partition("=")[0] for word in own if word.startswith("-")}
    assert flags <= get_argument_parser()._option_string_actions.keys()
    assert not absent_files(arguments)
    if "--until" in arguments:
        rules = "".join(file.read_text() for file in ROOT.glob("[!.]*/**/*.smk"))
        assert f"rule {arguments[arguments.index('--until') + 1]}:" in rules


@pytest.mark.parametrize("arguments", commands("make"))
def test_make_has_the_target(arguments):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {word for word in arguments if "=" not in word} <= set(targets)


@pytest.mark.parametrize("arguments", commands("python"))
def test_a_script_is_there_and_has_the_flags(arguments):
    if arguments[0] == "-m":
        assert find_spec(arguments[1])
        return
    source = (ROOT / arguments[0]).read_text()
    if "from rates import" in source:
        source += (ROOT / "tests/rates.py").read_text()
    for flag in (word for word in arguments if word.startswith("--")):
        assert f'add_argument("{flag}"' in source


@pytest.mark.parametrize("arguments", commands("pytest") + commands("pip") + commands("micromamba"))
def test_other_commands_name_real_files_and_extras(arguments):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    named = ",".join(re.findall(r"\[([\w,]+)\]", " ".join(arguments)))
    assert set(filter(None, named.split(","))) <= extras["optional-dependencies"].keys()
    assert not absent_files(arguments)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page))


@each_page
def test_links_resolve(page):
    broken = []
    for path, anchor in links(page):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), {ROOT / "README.md"}
    while waiting:
        reached.add(page := waiting.pop())
        waiting |= {(page.parent / path).resolve() for path, _ in links(page)} & {*PAGES} - reached
    assert reached == set(PAGES)


def test_the_papers_map_names_what_the_analyses_write():
    named = re.findall(r"`(\w+)/([\w<>]+)(\.csv)?`", prose(DOCS / "papers.md"))
    assert len(named) > 20
    for analysis, name, is_table in named:
        if is_table:
            assert name in load(f"{ANALYSES[analysis].package}.plan:TABLES"), name
            continue
        source = (ROOT / "src" / f"{ANALYSES[analysis].figures.replace('.', '/')}.py").read_text()
        drawn = re.findall(r'(?:yield |^ +\()f?"([\w{}]+)", ', source, re.MULTILINE)
        patterns = (re.sub(r"{\w+}", ".+", figure) for figure in drawn)
        assert any(re.fullmatch(pattern, name) for pattern in patterns), name


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])


def follow(page, root):
    """Write each Python block to the file that it names, and apply each diff."""
    for code in blocks(page, "python"):
        file = root / code.partition("\n")[0].removeprefix("# ")
        assert not file.exists()
        file.parent.mkdir(exist_ok=True)
        (file.parent / "__init__.py").touch()
        file.write_text(code)
    for change in re.split(r"^--- ", "".join(blocks(page, "diff")), flags=re.MULTILINE)[1:]:
        name, *lines = change.splitlines()
        old, new = (
            "".join(f"\n{line[1:]}" for line in lines if not line.startswith(sign)) for sign in "+-"
        )
        text = (root / name).read_text()
        assert text.count(old) == 1, change
        (root / name).write_text(text.replace(old, new))


def write_fevers(file, stays=900):
    """Three years of stays, the last the busiest, in which a lab foretells a fever."""
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(1095 * np.sqrt(rng.random(stays)), "D")
    start, lab = pd.Timestamp("2015-01-01") + days, rng.normal(size=stays)
    temperature = 37.7 + lab / 2 + rng.normal(scale=0.3, size=stays)
    events = [
        ("LAB//crp", -1, lab),
        ("HOSPITAL_ADMISSION", 0, None),
        ("TEMP", 5, temperature),
        ("HOSPITAL_DISCHARGE", 9, None),
    ]
    pd.concat(
        pd.DataFrame({"taken": start + pd.Timedelta(hours=hour), "code": code, "value": value})
        for code, hour, value in events
    ).reset_index(names="patient").to_json(file, orient="records", lines=True, date_format="iso")


RUN_EXTENDED = """
import pathlib, runpy, yaml, studies
runpy.run_module("ehrdrift.study.reference", run_name="__main__")
study = yaml.safe_load(pathlib.Path("extended.yaml").read_text())
studies.run_study(".", ["figures"], **study, output="out", refits=2, bootstraps=20)
"""


def test_the_architecture_pages_additions_work(tmp_path):
    page = DOCS / "architecture.md"
    for part in ("src", "workflow"):
        shutil.copytree(ROOT / part, tmp_path / part)
    (tmp_path / "docs").mkdir()
    follow(page, tmp_path)
    (tmp_path / "extended.yaml").write_text(blocks(page, "yaml")[0])
    write_fevers(tmp_path / "events.jsonl")
    path = os.pathsep.join([str(tmp_path / "src"), str(ROOT / "tests")])
    environment = os.environ | {"PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", RUN_EXTENDED], cwd=tmp_path, env=environment, check=True)

    metrics = pd.read_csv(tmp_path / "out/fever/decay/metrics.csv").groupby("metric").estimate
    assert metrics.min()["auroc"] > 0.8
    assert 0.2 < metrics.mean()["log_loss"] < 0.55
    answers = json.loads((tmp_path / "out/summary.json").read_text())["tasks"]["fever"]
    assert "In 2017." in [answer["text"] for answer in answers]
    reference = (tmp_path / "docs/reference.md").read_text()
    assert all(word in reference for word in ("`fever`", "`descent`", "`volume`", "JSON lines, or"))
