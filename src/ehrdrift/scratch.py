"""A job writes in its run's scratch folder, and moves its files into `_steps` when all are whole.

Each run has a folder of its own, and removes the others. That clears what killed jobs left, and
leaves a job that outlived its run with nothing to move. A job's last act is to write a receipt,
which lists its files with their checksums. Files that do not match a receipt count as missing.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ehrdrift.checksums import checksum, read_json, stamp
from ehrdrift.errors import StudyError

RUN_FOLDER = "EHRDRIFT_RUN_FOLDER"
"""The environment variable by which jobs, on a cluster too, know the run that started them."""
PLANNED = "planned.json"
"""In that folder: the stamp of each file of code or data, as the digests saw it."""
VERSION = re.compile(r"([0-9a-f]{16})(\.(json|log|parquet|pickle))?")
"""The name of a step's file, folder, log or receipt. Anything else is the user's."""


class Superseded(Exception):
    """Another run has started on this output since the job's own run did."""


@contextmanager
def drafts_of(outputs: Mapping[str, str], log: Path, steps: Path) -> Iterator[dict[str, str]]:
    """Temporary files, such as DuckDB's, hold patients' records and so go beside the drafts."""
    _require_current()
    receipt = receipt_of(outputs.values())
    _remove_other_versions(log)
    _remove_other_versions(receipt)
    steps.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=os.environ.get(RUN_FOLDER, steps)))
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        drafts = {name: str(folder / (name + Path(path).suffix)) for name, path in outputs.items()}
        yield drafts
        _require_current()
        _require_unchanged(outputs.values())
        deliver(receipt, {Path(path): Path(drafts[name]) for name, path in outputs.items()})
    except Exception:
        _require_current()
        raise
    finally:
        tempfile.tempdir = usual
        remove(folder)


def receipt_of(outputs: Collection[str]) -> Path:
    """Beside the file or folder that is named by the step's digest."""
    first = Path(next(iter(outputs)))
    return (first if VERSION.fullmatch(first.name) else first.parent).with_suffix(".json")


def deliver(receipt: Path, drafts: Mapping[Path, Path]) -> None:
    """Moves each draft, a file or a folder, to the output that it is listed under."""
    checksums = {}
    for output, draft in drafts.items():
        for part in (draft, *draft.rglob("*")):
            path = output / part.relative_to(draft)
            checksums[path.relative_to(receipt.parent).as_posix()] = checksum(part)
            if part.is_dir():
                path.mkdir(parents=True, exist_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                part.chmod(0o600)
                shutil.move(part, path)
    private(receipt).write_text(json.dumps(checksums), encoding="utf-8")


def discard(receipt: Path) -> None:
    """Removes a step's own files, and so leaves any that the user has put among them."""
    own = receipt.with_suffix("")
    remove_listed(receipt.parent, [*read_json(receipt), f"{own.name}/.snakemake_timestamp"])
    remove_listed(receipt.parent, [own.name, receipt.name])


def remove_listed(root: Path, names: Iterable[str]) -> None:
    """Files, and folders that are then empty. A list that was tampered with cannot leave `root`."""
    for name in sorted(map(Path, names), reverse=True):
        if name.is_absolute() or ".." in name.parts:
            continue
        if (path := root / name).is_dir():
            with suppress(OSError):
                path.rmdir()
        else:
            path.unlink(missing_ok=True)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def private(file: Path) -> Path:
    """Creates the file if need be, and lets only its owner read it."""
    file.touch(0o600)
    file.chmod(0o600)
    return file


def replace_unwritable_caches() -> None:
    """Snakemake, numba and Matplotlib keep caches in the home folder, which may be read-only."""
    matplotlib = os.environ.get("XDG_CONFIG_HOME", "~/.config") + "/matplotlib"
    for variable, usual in {"XDG_CACHE_HOME": "~/.cache", "MPLCONFIGDIR": matplotlib}.items():
        folder = Path(os.environ.get(variable) or usual).expanduser()
        nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            os.environ[variable] = str(Path(".snakemake/cache").absolute())


def _require_unchanged(outputs: Iterable[str]) -> None:
    """What edited code or data made would carry the old digest, and pass once that is undone."""
    if RUN_FOLDER not in os.environ:
        return
    planned = json.loads(Path(os.environ[RUN_FOLDER], PLANNED).read_bytes())
    read = [file for output in outputs for file in planned["reads"].get(output, ())]
    stamps, queried = planned["stamps"], planned["in_place"] if "duckdb" in sys.modules else []
    imported = [file for name, file in planned["modules"].items() if name in sys.modules]
    for file in stamps.keys() & {*read, *queried, *imported}:
        if not (Path(file).exists() and stamp(file)[: len(stamps[file])] == stamps[file]):
            raise StudyError(f"'{file}' changed during the run. Run the same command again.")


def _require_current() -> None:
    if RUN_FOLDER in os.environ and not Path(os.environ[RUN_FOLDER], PLANNED).exists():
        raise Superseded from None


def _remove_other_versions(path: Path) -> None:
    if not VERSION.fullmatch(path.name):
        return
    for other in list(path.parent.glob("*")):
        if VERSION.fullmatch(other.name) and other.stem != path.stem:
            discard(other.with_suffix(".json"))
            remove_listed(other.parent, [other.name])
