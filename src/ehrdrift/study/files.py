"""Finds the files that a study names. Planning needs them, so nothing here reads one."""

from collections.abc import Collection
from glob import glob
from pathlib import Path

from ehrdrift.errors import StudyError, listed

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz", ".csv.zst")


def files_matching(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    found = [path] if path.is_file() else map(Path, glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


def _visible(root: Path, pattern: str) -> list[Path]:
    """Without the hidden files that tools leave behind."""
    return [
        file
        for file in sorted(root.rglob(pattern))
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(root).parts)
    ]


def parquet_files(path: str, key: str) -> list[Path]:
    """A Parquet file, or those under a folder."""
    found = files_matching(path) or _visible(Path(path).expanduser(), "*.parquet")
    if not found:
        raise StudyError(not_found(key, path, "no Parquet file"))
    return found


def not_found(key: str, path: str, what: str) -> str:
    return (
        f"{key}: there is {what} at '{path}'. "
        f"Correct the path; a relative one starts at {Path.cwd()}."
    )


def table_files(path: str, names: Collection[str]) -> dict[str, list[Path]]:
    """The files of each table found under a folder, in any letter case.

    A table is a file with its name, or a folder of parts with its name. One that is there in two
    formats, as after unzipping, is read once.
    """
    root = Path(path).expanduser()
    if not root.is_dir():
        raise StudyError(not_found("data.path", path, "no folder"))
    found: dict[str, dict[Path, dict[str, list[Path]]]] = {}
    for file in _visible(root, "*"):
        if suffix := next((s for s in TABLE_SUFFIXES if file.name.lower().endswith(s)), None):
            stem, folder = file.name.lower().removesuffix(suffix), file.parent
            name = stem if stem in names else folder.name.lower().removesuffix(".parquet")
            if name in names:
                found.setdefault(name, {}).setdefault(folder, {}).setdefault(suffix, []).append(
                    file
                )
    tables = {}
    for name, folders in found.items():
        if len(folders) > 1:
            raise StudyError(
                f"data.path: the table '{name}' is in {listed(folders)}. Keep to one copy."
            )
        [formats] = folders.values()
        tables[name] = formats[min(formats, key=TABLE_SUFFIXES.index)]
    return tables
