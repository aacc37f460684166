"""Finds the files that a study names. Planning needs them, so nothing here reads one."""

import re
from collections.abc import Collection, Sequence
from glob import escape, glob
from pathlib import Path

from ehrdrift.errors import StudyError, listed

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz", ".csv.zst")


def files_matching(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    found = [path] if path.is_file() else map(Path, glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


def _visible(root: Path, pattern: str) -> list[Path]:
    """Through links to folders, each file once, and without the hidden ones that tools leave."""
    found = files_matching(str(Path(escape(str(root)), "**", pattern)))
    shallowest_last = sorted(found, key=lambda file: len(file.parts), reverse=True)
    return sorted({file.resolve(): file for file in shallowest_last}.values())


def parquet_files(path: str, key: str) -> list[Path]:
    """A Parquet file, or those under a folder."""
    found = files_matching(path) or _visible(Path(path).expanduser(), "*.parquet")
    if not found:
        raise StudyError(not_found(key, path, "no Parquet file"))
    return found


def meds_dictionary(files: Sequence[Path]) -> list[Path]:
    """The names of the codes, which MEDS keeps beside the folder `data` that holds the events."""
    roots = (folder.parent for folder in files[0].parents if folder.name == "data")
    return [file for root in roots for file in root.glob("metadata/codes.parquet")][:1]


def not_found(key: str, path: str, what: str) -> str:
    return (
        f"{key}: there is {what} at '{path}'. "
        f"Correct the path; a relative one starts at {Path.cwd()}."
    )


def table_files(path: str, names: Collection[str]) -> dict[str, list[Path]]:
    """The files of each table found under a folder, in any letter case.

    A table is a file with its name, numbered files with its name, or a folder of parts with its
    name. A file that is there in two formats, as after unzipping, is read once.
    """
    root = Path(path).expanduser()
    if not root.is_dir():
        raise StudyError(not_found("data.path", path, "no folder"))
    found: dict[str, dict[Path, Path]] = {}
    files = _visible(root, "*")
    for suffix in TABLE_SUFFIXES:
        for file in (file for file in files if file.name.lower().endswith(suffix)):
            stem = file.name.lower().removesuffix(suffix)
            folder = file.parent.name.lower().removesuffix(".parquet")
            candidates = (stem, re.sub(r"[-_.]?\d+$", "", stem), folder)
            if name := next((name for name in candidates if name in names), None):
                found.setdefault(name, {}).setdefault(file.with_name(stem), file)
    for name, parts in found.items():
        is_whole = any(stem.name == name for stem in parts)
        if len({stem.parent for stem in parts}) > 1 or (is_whole and len(parts) > 1):
            raise StudyError(
                f"data.path: the table '{name}' is in {listed(parts.values())}. Keep to one copy, "
                "or number all its parts, in one folder."
            )
    return {name: sorted(parts.values()) for name, parts in found.items()}
