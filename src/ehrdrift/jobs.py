"""What surrounds every job: its log, its message to the user, and the files that it replaces."""

import gc
import hashlib
import re
import shutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ehrdrift.errors import StudyError

DIGEST = re.compile(r"[0-9a-f]{16}")


@contextmanager
def job(log: str, outputs: Iterable[str], errors: str) -> Iterator[None]:
    """A StudyError goes to the folder `errors`, which the main process shows when it stops."""
    # What the imports made lives as long as the job. Scanning it slows every collection, and exit.
    gc.freeze()
    gc.set_threshold(50_000)
    for output in (log, *outputs):
        _remove_other_versions(Path(output))
    with Path(log).open("w", encoding="utf-8") as file, redirect_stdout(file):
        try:
            yield
        except StudyError as error:
            print(error)
            # Named by its text, so that many jobs with one complaint leave one file.
            name = hashlib.sha256(str(error).encode()).hexdigest()
            Path(errors).mkdir(parents=True, exist_ok=True)
            Path(errors, name).write_text(str(error), encoding="utf-8")
            sys.exit(1)
        except Exception:
            traceback.print_exc(file=file)
            raise


def take_errors(errors: Path) -> list[str]:
    """The jobs' messages, which are then forgotten."""
    messages = sorted(file.read_text(encoding="utf-8") for file in errors.glob("*"))
    shutil.rmtree(errors, ignore_errors=True)
    return messages


def _remove_other_versions(path: Path) -> None:
    if not DIGEST.fullmatch(path.stem) or not any(part == "_steps" for part in path.parts):
        return
    for other in path.parent.glob("*"):
        if DIGEST.fullmatch(other.stem) and other.stem != path.stem:
            shutil.rmtree(other) if other.is_dir() else other.unlink()
