"""Hashes the code that a job runs, which Snakemake would not follow past the script."""

import ast
import hashlib
import inspect
import re
import sys
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path

from ehrdrift.checksums import stamp
from ehrdrift.plan.libraries import LIBRARIES, release
from ehrdrift.registry import ALGORITHMS, METRICS, load

SOURCE_ROOT = Path(__file__).parents[2]
SOURCE_STAMPS: dict[str, list[int]] = {}
"""Of each module that went into a digest, so that a job can tell if it has been edited since."""
SOURCE_FILES: dict[str, str] = {}
"""Their paths, by the modules' names."""
# Parsing only the import statements is many times quicker than parsing whole files.
IMPORT = re.compile(r"^ *((?:from|import) ehrdrift[^\n(]*(?:\([^)]*\))?)", re.MULTILINE)
TOP_LEVEL = re.compile(r"^ *(?:from|import) (\w+)", re.MULTILINE)
LOOKUP = re.compile(r"\bload\(([A-Z_]+)\[")
# A job may load any entry of these. Of the registry's other tables, the plan selects the entry.
LOADED_BY_JOBS = {"ALGORITHMS": ALGORITHMS, "METRICS": METRICS}


@cache
def code_digest(script: Path, selected: tuple[str, ...] = ()) -> str:
    """Covers the script, the selected import paths, all they reach, and their libraries."""
    texts = [script.read_text(encoding="utf-8")]
    texts += (text for name in reached(script, selected) for text in (name, _source(name)))
    libraries = {name for text in texts for name in _libraries(text)}
    return _digest([*texts, *(f"{name} {release(name)}" for name in sorted(libraries))])


def reached(script: Path, selected: Iterable[str] = ()) -> list[str]:
    """The names within the package that such a job can import."""
    waiting = {*_imports(script.read_text(encoding="utf-8")), *map(_module, selected)}
    found: set[str] = set()
    while waiting:
        found.add(module := waiting.pop())
        waiting |= (_imports(_source(module)) | _looked_up(module)) - found
    return sorted(found)


def template_digest() -> str:
    templates = sorted((SOURCE_ROOT / "ehrdrift/report/templates").iterdir())
    return _digest(file.read_text(encoding="utf-8") for file in templates)


@cache
def outside_digest(import_path: str) -> str:
    """Covers a classifier that the study names: its file, its bases' files, and their releases."""
    texts = []
    modules = {kind.__module__ for kind in load(import_path).__mro__}
    # The module that the study names may only choose a class from elsewhere.
    prefixes = accumulate(re.split("[.:]", import_path), "{}.{}".format)
    modules.add(max(sys.modules.keys() & prefixes, key=len))
    for name in sorted(modules):
        package = name.partition(".")[0]
        if package not in sys.stdlib_module_names:
            content = _watched(name, Path(inspect.getfile(sys.modules[name]))).read_bytes()
            texts += [hashlib.sha256(content).hexdigest(), release(package)]
    return _digest(texts)


@cache
def _source(module: str) -> str:
    """Empty for a name that is no module, such as a class imported from one."""
    file = SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return _watched(module, file).read_text(encoding="utf-8") if file.is_file() else ""


def _watched(module: str, file: Path) -> Path:
    # Without the time of change, which moves when an installer links the file somewhere else.
    SOURCE_FILES[module], SOURCE_STAMPS[str(file)] = str(file), stamp(file)[:2]
    return file


@cache
def _imports(source: str) -> frozenset[str]:
    names = set()
    for statement in IMPORT.findall(source):
        match ast.parse(statement).body:
            case [ast.ImportFrom(module=str(module), names=aliases)]:
                names |= {module, *(f"{module}.{alias.name}" for alias in aliases)}
            case [ast.Import(names=aliases)]:
                names |= {alias.name for alias in aliases}
    return frozenset(names)


@cache
def _looked_up(module: str) -> frozenset[str]:
    if module.startswith("ehrdrift.study."):  # which only checks the study against the registry
        return frozenset()
    tables = (LOADED_BY_JOBS.get(name, {}) for name in LOOKUP.findall(_source(module)))
    return frozenset(_module(path) for table in tables for path in table.values())


@cache
def _libraries(source: str) -> frozenset[str]:
    return frozenset(LIBRARIES.keys() & TOP_LEVEL.findall(source))


def _module(import_path: str) -> str:
    return import_path.partition(":")[0]


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
