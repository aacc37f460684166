"""A job writes in its run's scratch folder, and moves its files into place when all are whole.

Each run has a folder of its own, and removes the others. That clears what killed jobs left, and
leaves a job that outlived its run with nothing to move.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ehrdrift.errors import StudyError

RUN_FOLDER = "EHRDRIFT_RUN_FOLDER"
"""The environment variable by which jobs, on a cluster too, know the run that started them."""
PLANNED = "planned.json"
"""In that folder: the stamp of each file of code or data, as the digests saw it."""
DIGEST = re.compile(r"[0-9a-f]{16}")


class Superseded(Exception):
    """Another run has started on this output since the job's own run did."""


def stamp(path: str | Path) -> list[int]:
    stat = Path(path).stat()
    return [stat.st_size, stat.st_mtime_ns]


@contextmanager
def drafts_of(outputs: Mapping[str, str], log: Path, steps: Path) -> Iterator[dict[str, str]]:
    """Temporary files, such as DuckDB's, hold patients' records and so go beside the drafts."""
    _require_current()
    for output in (log, *map(Path, outputs.values())):
        _remove_other_versions(output)
    steps.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=os.environ.get(RUN_FOLDER, steps)))
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        drafts = {name: str(folder / (name + Path(path).suffix)) for name, path in outputs.items()}
        yield drafts
        _require_current()
        _require_unchanged(outputs.values())
        for name, path in outputs.items():
            _publish(Path(drafts[name]), Path(path))
    except Exception:
        _require_current()
        raise
    finally:
        tempfile.tempdir = usual
        remove(folder)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _require_unchanged(outputs: Iterable[str]) -> None:
    """What edited code or data made would carry the old digest, and pass once that is undone."""
    if RUN_FOLDER not in os.environ:
        return
    planned = json.loads(Path(os.environ[RUN_FOLDER], PLANNED).read_bytes())
    read = [file for output in outputs for file in planned["reads"].get(output, ())]
    stamps, queried = planned["stamps"], planned["in_place"] if "duckdb" in sys.modules else []
    imported = [file for name, file in planned["modules"].items() if name in sys.modules]
    for file in (*read, *queried, *imported):
        if file in stamps and not (Path(file).exists() and stamp(file) == stamps[file]):
            raise StudyError(f"'{file}' changed during the run. Run the same command again.")


def _require_current() -> None:
    if RUN_FOLDER in os.environ and not Path(os.environ[RUN_FOLDER], PLANNED).exists():
        raise Superseded from None


def _publish(draft: Path, output: Path) -> None:
    # Only a rename is atomic, and `_steps` may be a link to another disk.
    beside = output.with_name(f".{output.name}.partial")
    remove(beside)
    shutil.move(draft, beside)
    # After a power cut, a renamed file could otherwise be empty.
    for file in filter(Path.is_file, (beside, *beside.rglob("*"))):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
    if beside.is_dir():
        remove(output)
    beside.replace(output)


def _remove_other_versions(path: Path) -> None:
    if not DIGEST.fullmatch(path.stem) or "_steps" not in path.parts:
        return
    for other in path.parent.glob("*"):
        if DIGEST.fullmatch(other.stem) and other.stem != path.stem:
            remove(other)
