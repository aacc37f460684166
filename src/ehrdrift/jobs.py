"""What surrounds every job: its log, its message to the user, and outputs that appear whole."""

import gc
import hashlib
import resource
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.scratch import Superseded, drafts_of

# DuckDB and Arrow pass on the system's words, but not its error number.
NO_ROOM = ("No space left on device", "Disk quota exceeded", "File too large")


@contextmanager
def job(log: str, outputs: Mapping[str, str], errors: str) -> Iterator[dict[str, str]]:
    """Yields the paths to write to in place of `outputs`.

    A StudyError goes to the folder `errors`, which the main process shows when it stops.
    """
    # What the imports made lives as long as the job. Scanning it slows every collection, and exit.
    gc.freeze()
    gc.set_threshold(50_000)
    outputs = dict(outputs.items())  # Snakemake's is a list with names
    try:
        with drafts_of(outputs, Path(log), Path(errors).parent) as drafts, _logged(Path(log)):
            yield drafts
    except KeyboardInterrupt:
        sys.exit(1)  # the run itself says that it was stopped
    except Superseded:
        sys.exit("ehrdrift: a later run has taken over this output, so this job's work is dropped.")
    except Exception as error:
        if message := no_room(error, Path(errors).parent):
            _tell(message, Path(errors))
        if isinstance(error, StudyError):
            _tell(str(error), Path(errors))
        raise


def no_room(error: BaseException | None, folder: Path) -> str | None:
    """A message, if the error or one behind it comes from a full disk."""
    while error:
        if cause := next((words for words in NO_ROOM if words in str(error)), None):
            return (
                f"a file could not be written ({cause.lower()}). Make room on the disk of "
                f"'{folder}', and run the same command again."
            )
        error = error.__context__
    return None


def take_errors(errors: Path) -> list[str]:
    """The jobs' messages, which are then forgotten."""
    files = list(errors.glob("*"))
    messages = sorted(filter(None, (file.read_text(encoding="utf-8") for file in files)))
    for file in files:
        file.unlink()
    return messages


@contextmanager
def _logged(log: Path) -> Iterator[None]:
    with log.open("w", encoding="utf-8") as file, redirect_stdout(file):
        starting = time.process_time()
        try:
            yield
            print(_usage(starting))
        except StudyError as error:
            print(error)
            raise
        except Exception:
            traceback.print_exc(file=file)
            raise


def _usage(starting: float) -> str:
    """What to ask a cluster for, where our estimates do not suit."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    work = time.process_time() - starting
    return f"CPU seconds: {starting:.2f} to start, {work:.2f} to work. Peak MB: {megabytes:.0f}."


def _tell(message: str, errors: Path) -> None:
    # Named by its text, so that many jobs with one complaint leave one file.
    name = hashlib.sha256(message.encode()).hexdigest()
    with suppress(OSError):
        errors.mkdir(parents=True, exist_ok=True)
        (errors / name).write_text(message, encoding="utf-8")
        sys.exit(1)
    sys.exit(f"ehrdrift: {message}")
