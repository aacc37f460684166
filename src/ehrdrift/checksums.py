"""Tells whether files still hold what they held: inputs, intermediate files and results alike."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

KNOWN: dict[str, list[Any]] = {}
"""The stamp and then the checksum of each file that has been read, by its absolute path."""


def stamp(path: str | Path) -> list[int]:
    """A program can set the time of modification back, but not the time of the last change."""
    stat = Path(path).stat()
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def checksum(path: Path) -> str | None:
    """Empty for a folder, and None if nothing is there. An untouched file is read only once."""
    if not path.is_file():
        return "" if path.is_dir() else None
    key, now = str(path.absolute()), stamp(path)
    if KNOWN.get(key, [])[:-1] != now:
        with path.open("rb") as file:
            KNOWN[key] = [*now, hashlib.file_digest(file, "sha256").hexdigest()]
    return KNOWN[key][-1]


def matches(root: Path, checksums: Mapping[str, str]) -> bool:
    """`checksums` are by path from `root`."""
    return all(checksum(root / name) == expected for name, expected in checksums.items())


def read_json(file: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged, so that whatever it vouched for is made again."""
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
