"""Runs a study from Python, through the same workflow as the command line."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from pydantic_core import to_jsonable_python

from ehrdrift.checksums import read_json
from ehrdrift.cli.exits import DECAYED
from ehrdrift.errors import StudyError, suggestion
from ehrdrift.identifiers import WITHHELD
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.locking import lock
from ehrdrift.scratch import private
from ehrdrift.study.base import format_duration
from ehrdrift.study.reading import read_study
from ehrdrift.study.study import Study
from ehrdrift.tables import read_table

# These would move the results away from where they are read.
OWN_FLAGS = ("--config", "-C", "--dir", "-d")
STUDY, TABLE = "ehrdrift-study.yaml", "ehrdrift-table.parquet"


class Results(Mapping[str, pd.DataFrame]):
    """A study's tables, by their paths without the suffix: `results["died/decay/metrics"]`."""

    def __init__(self, study: Study) -> None:
        layout = Layout(study.output.absolute())
        self.report = layout.page
        patterns = list(layout.published["cohort"].values())
        for analysis in ("description", *study.analyses.names):
            patterns += layout.published[f"summarise_{analysis}"].values()
        files = (Path(pattern.format(task=task)) for task in study.tasks for pattern in patterns)
        # Read at once, since a later run may replace them.
        self._tables = {
            file.relative_to(self.report.parent).with_suffix("").as_posix(): (
                read_table(file) if file.suffix == ".csv" else pd.read_parquet(file)
            )
            for file in files
        }
        self.summary: dict[str, Any] = json.loads(layout.summary.read_bytes())
        if self.summary.get("stale"):
            raise StudyError(f"output: a later run has started on '{study.output}'. Call again.")

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise KeyError(f"There is no table '{name}'. {suggestion(str(name), self._tables)}")
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"<{len(self)} tables, and a report at {self.report}>"


def run(
    study: str | PathLike[str] | Mapping[str, Any],
    table: pd.DataFrame | None = None,
    *,
    cores: int | None = None,
    flags: Sequence[str] = (),
) -> Results:
    """Run a study file, or a dict with the same keys, and return its tables.

    `table` takes the place of `data.path`. `cores` defaults to all, and `flags` go to Snakemake.
    A fault in the study or its data raises StudyError.
    """
    if isinstance(flags, str) or any(flag.startswith(OWN_FLAGS) for flag in flags):
        raise ValueError("flags: give a list, without --config or --directory. Edit the study.")
    files = [] if isinstance(study, Mapping) else [Path(study).absolute()]
    given: dict[str, Any] = _plain(study) if isinstance(study, Mapping) else {}
    if table is not None:
        given["data"] = (
            ({} if files else {"format": "table"}) | given.get("data", {}) | {"path": ""}
        )
    rows = b"" if table is None else _as_parquet(table)
    if not (files or "output" in given):
        name = hashlib.sha256(json.dumps(given).encode() + rows).hexdigest()[:12]
        given["output"] = f"results/study-{name}"
    settled = read_study(files, given)
    if not given:
        return _launch(settled, files, cores, flags)
    # Beside the output, because a run may read nothing inside it. The folder may be the user's.
    inputs = Path(f"{settled.output.resolve()}-input")
    # The run's own lock comes too late: another call could swap the table before it is read.
    with lock(inputs / ".lock", settled.output):
        given["output"] = str(settled.output)
        stored = inputs / TABLE
        if table is not None:
            given["data"]["path"] = str(stored)
        if not files:
            _require_same_study(given, settled.output, (inputs / STUDY).exists())
        if table is not None:
            _store(stored, rows)
        text = yaml.safe_dump(given, sort_keys=False)
        files.append(_store(inputs / STUDY, text.encode()))
        return _launch(settled, files, cores, flags)


def _require_same_study(given: dict[str, Any], output: Path, from_python: bool) -> None:
    """A dict has no name, so its data and its tasks say which study it is.

    If the results there came `from_python` too, a change of only one of the two is an edit.
    """
    if not (earlier := read_json(Layout(output).summary).get("study")):
        return
    old, new = (Path(study["data"].get("path", "")).expanduser() for study in (earlier, given))
    # A DataFrame's copy is known by its name, since the whole project may have been moved.
    same_data = old.resolve() == new.resolve() or old.name == new.name == TABLE
    kept = same_data or str(old) == WITHHELD, earlier["tasks"].keys() & given["tasks"]
    if not (any(kept) if from_python else all(kept)):
        raise StudyError(
            f"output: '{output}' holds the results of a study with other data or other tasks. "
            "Choose another folder, or move that one away."
        )


def _launch(study: Study, files: list[Path], cores: int | None, flags: Sequence[str]) -> Results:
    # With that flag, a run that stops short fails, and no earlier run's tables are returned.
    command = [sys.executable, "-m", "ehrdrift", "run", *map(str, files), "--fail-on-decay"]
    command += ["--cores", str(cores or "all"), *flags]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode not in (0, DECAYED):
        raise StudyError(finished.stderr.strip().removeprefix("ehrdrift: "))
    print(finished.stderr, end="", file=sys.stderr)
    return Results(study)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, timedelta):
        return format_duration(value)
    if hasattr(value, "tolist"):  # NumPy's and pandas's numbers and arrays
        return _plain(value.tolist())
    return (
        list(map(_plain, value)) if isinstance(value, list | tuple) else to_jsonable_python(value)
    )


def _as_parquet(table: pd.DataFrame) -> bytes:
    kept = [name for name in table.index.names if name and name not in table.columns]
    table = (table.reset_index(kept) if kept else table).rename(columns=str)
    if repeated := list(table.columns[table.columns.duplicated()]):
        raise StudyError(f"table: two columns are called '{repeated[0]}'. Rename one.")
    # Parquet has no type for mixed values, and the reader takes text for what it spells.
    loose = [name for name, kind in table.dtypes.items() if kind.kind == "O"]
    return table.astype(dict.fromkeys(loose, "string")).to_parquet(index=False)


def _store(file: Path, content: bytes) -> Path:
    """An unchanged file keeps its time, so that nothing reruns."""
    if not (file.exists() and file.read_bytes() == content):
        private(file).write_bytes(content)
    file.chmod(0o600)
    return file
