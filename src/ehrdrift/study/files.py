"""Finds the files that a study names. Planning needs them, so nothing here reads their rows."""

import json
import re
from collections.abc import Collection, Sequence
from functools import cache
from glob import escape, glob
from itertools import product
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import matching
from ehrdrift.study.file_formats import COMPRESSIONS, KINDS, kind_of

SUFFIXES = [suffix for suffixes in (*KINDS.values(), COMPRESSIONS) for suffix in suffixes]
ENDINGS = rf"(\.snappy|\.zstd|\.gzip|\.lz4|{'|'.join(map(re.escape, SUFFIXES))})+$"
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
PART = rf"(?:[-_. \d]|parts?|chunk|shard|batch|of|[qht](?=\d)|{MONTHS})*"
"""What may follow a table's name in that of a part, as in `_2020_1` or `-00000-of-00010`."""
BACKUP = r"(?<![a-z])(backup|bak|bkp|copy)(?![a-z])"
TOOLS_FOLDERS = {"__MACOSX", "_delta_log", "_temporary", "_steps"}
NOT_ROWS = (
    r"(readme|licen[cs]e|changelog|sha256|~\$).*|.*manifest(\.\w+)?|_[^.]*(\.json)?"
    r"|.*\.(sql|py|r|ipynb|sh|md|html|pdf|docx|png|log|ya?ml|crc|md5|sha256)"
)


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
    """The files under a folder that are named like each table, whether or not they can be read."""
    root, found = Path(path).expanduser(), dict[str, list[Path]]()
    for file in _candidates(path):
        if owner := _owner(file, names):
            found.setdefault(owner[0], []).append(root / file)
    return found


def export_tables(path: str, schema: ModuleType, ignore: Sequence[str]) -> dict[str, list[Path]]:
    """The files of each table under a folder. Any that may belong to one is read or refused.

    A table is a file or folder with its name, in any letter case, or several with its name and a
    number or date.
    """
    root, names = Path(path).expanduser(), schema.REQUIRED_TABLES + schema.OPTIONAL_TABLES
    files = [
        file
        for file in _candidates(path)
        if not any(matching(p, map(Path.as_posix, (file, *file.parents))) for p in ignore)
    ]
    known = names + schema.OTHER_TABLES
    # A folder that holds other tables is no table itself, whatever it is called.
    holders = {up for file in files if (owner := _owner(file, known)) for up in owner[1].parents}
    owners = {file: owner for file in files if (owner := _owner(file, known, holders))}
    homes: dict[str, dict[Path, list[Path]]] = {}
    for file, (name, home) in owners.items():
        if name in names:
            homes.setdefault(name, {}).setdefault(home, []).append(file)
    read = {file.with_name(_stem(file)) for file in owners}
    for file in files:
        if file not in owners and file.with_name(file.stem.lower()) not in read:
            _refuse_look_alike(root, file, holders, {name: name in homes for name in names})
    tables = {name: _parts(root, name, found, schema.COLUMNS) for name, found in homes.items()}
    return {name: parts for name, parts in tables.items() if parts}


def _candidates(path: str) -> list[Path]:
    """The files under a folder, relative to it, without a study's output or tools' bookkeeping."""
    root = Path(path).expanduser()
    if not root.is_dir():
        raise StudyError(not_found("data.path", path, "no folder"))
    files = [file.relative_to(root) for file in _visible(root, "*")]
    outputs = {up.parent for file in files for up in file.parents if up.name == "_steps"} - {Path()}
    return [
        file
        for file in files
        if outputs.isdisjoint(file.parents)
        and TOOLS_FOLDERS.isdisjoint(file.parts)
        and not re.fullmatch(NOT_ROWS, file.name.lower())
    ]


def _stem(path: Path) -> str:
    return re.sub(ENDINGS, "", path.name.lower())


def _spelling(table: str) -> str:
    return table.replace("_", "[-_ ]?")


def _owner(
    file: Path, names: Collection[str], holders: Collection[Path] = ()
) -> tuple[str, Path] | None:
    """The table that a file belongs to, and the outermost file or folder that is named after it."""
    named = [
        (name, place)
        for place in (file, *file.parents)
        if place not in holders and (name := _table_called(_stem(place), tuple(names)))
    ]
    return [own for own in named if own[0] == named[0][0]][-1] if named else None


@cache
def _table_called(stem: str, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if re.fullmatch(_spelling(name) + PART, stem)), None)


def _refuse_look_alike(root: Path, file: Path, holders: set[Path], found: dict[str, bool]) -> None:
    """`found` says of each table whether it is there. The backup of one that is can be skipped."""
    for place, name in product((file, *file.parents), sorted(found, key=len, reverse=True)):
        text = place.name.lower()
        if place in holders and (found[name] or text != name):
            continue
        if re.search(rf"(?<![a-z]){_spelling(name)}s?(?![a-z])", text):
            if found[name] and re.search(BACKUP, text):
                return
            fix = f"If so, call it like '{name}_2.csv', in a kind of file that is read"
            shown = file if place in holders else place
            raise _refusal(root, shown, f"may be part of the table '{name}'. {fix}")


def _refusal(root: Path, place: Path, reason: str) -> StudyError:
    return StudyError(
        f"data.path: '{root / place}' {reason}. "
        f"To leave it out, write `ignore: ['{place.as_posix()}']` under `data`."
    )


def _parts(root: Path, name: str, homes: dict[Path, list[Path]], columns: str) -> list[Path]:
    """A file that is there in two formats, as after unzipping, is read once."""
    places = {home.with_name(_stem(home)): home for home in homes}
    is_whole = any(re.fullmatch(_spelling(name), place.name) for place in places)
    if len({place.parent for place in places}) > 1 or (is_whole and len(places) > 1):
        raise StudyError(
            f"data.path: the table '{name}' is in {listed(root / home for home in homes)}. Keep to "
            "one copy, or number all its parts, in one folder. `data.ignore` leaves a file out."
        )
    parts: dict[Path, Path] = {}
    for home, files in homes.items():
        for file in _current(root, home, files):
            _require_readable(root, name, home, file, columns)
            twin = parts.setdefault(same := file.with_name(_stem(file)), file)
            parts[same] = min(twin, file, key=_preference)
    return sorted(root / file for file in parts.values())


def _preference(file: Path) -> tuple[int, bool, str]:
    kind = list(KINDS).index(kind_of(file) or "text")
    return kind, file.suffix.lower() in COMPRESSIONS, file.suffix.lower()


def _require_readable(root: Path, name: str, home: Path, file: Path, columns: str) -> None:
    if kind_of(file) is None:
        raise _refusal(root, file, "is a kind of file that is not read. Save it as CSV or Parquet")
    if re.search(BACKUP, file.name.lower()):
        raise _refusal(root, file, f"may be a copy of a part of the table '{name}'")
    for folder in (folder for folder in file.parents if home in folder.parents):
        key, is_partition, _ = folder.name.lower().partition("=")
        if is_partition and re.fullmatch(columns, key):
            raise StudyError(
                f"data.path: '{root / home}' is partitioned by '{key}', so its files may lack that "
                "column. Export it without partitions, or by a new column such as the year."
            )
        if not (is_partition or re.fullmatch(f"({_spelling(name)})?{PART}", key)):
            raise _refusal(root, folder, "may hold parts or copies. Name parts by number or date")


def _current(root: Path, home: Path, files: list[Path]) -> list[Path]:
    """A Delta table keeps the files of its earlier versions, and its log says which are in use."""
    log = root / home / "_delta_log"
    if not (log.is_dir() or (root / home / ".hoodie").is_dir()):
        return files
    commits = sorted(log.glob("?" * 20 + ".json"))
    lines = (line for commit in commits for line in commit.read_text("utf-8").splitlines())
    live: set[Path] = set()
    is_plain = bool(commits) and commits[-1].stem == f"{len(commits) - 1:020}"
    for action in (json.loads(line) for line in lines if line.strip()):
        if removed := action.get("remove"):
            live.discard(home / unquote(removed["path"]))
        if added := action.get("add"):
            live.add(home / unquote(added["path"]))
            is_plain &= not added.get("deletionVector")
        settings = action.get("metaData", {}).get("configuration", {})
        is_plain &= settings.get("delta.columnMapping.mode", "none") == "none"
    if not (is_plain and live <= set(files)):
        raise StudyError(
            f"data.path: '{root / home}' is a Delta or Hudi table whose current rows cannot be "
            "told from its files and log. Export it as plain Parquet."
        )
    return sorted(live)
