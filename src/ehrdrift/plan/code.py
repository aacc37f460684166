"""Hashes the code that a job runs, which Snakemake would not follow past the script."""

import ast
import hashlib
import inspect
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.registry import load

SOURCE_ROOT = Path(__file__).parents[2]
# Parsing only the import statements is many times quicker than parsing whole files.
IMPORT = re.compile(r"^ *((?:from|import) ehrdrift[^\n(]*(?:\([^)]*\))?)", re.MULTILINE)


@cache
def code_digest(script: Path, selected: tuple[str, ...] = ()) -> str:
    """Covers the script, the selected import paths, and all they reach within the package."""
    script_text = script.read_text(encoding="utf-8")
    waiting = {*_imports(script_text), *(path.split(":")[0] for path in selected)}
    reached: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        reached[module] = _source(module)
        waiting |= _imports(reached[module]) - reached.keys()
    return _digest([script_text, *(text for pair in sorted(reached.items()) for text in pair)])


def template_digest() -> str:
    templates = sorted((SOURCE_ROOT / "ehrdrift/report/templates").iterdir())
    return _digest(file.read_text(encoding="utf-8") for file in templates)


@cache
def outside_digest(model: str, import_path: str) -> str:
    """Covers the file of a classifier that the study names by its import path."""
    try:
        file = inspect.getfile(load(import_path))
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise StudyError(
            f"models.{model}.type: '{import_path}' is not a class that can be imported: {error}. "
            "Correct the path, or install its package."
        ) from None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


@cache
def _source(module: str) -> str:
    """Empty for a name that is no module, such as a class imported from one."""
    file = SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return file.read_text(encoding="utf-8") if file.is_file() else ""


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


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
