"""What surrounds every job: its log, its message to the user, and outputs that appear whole."""

import gc
import hashlib
import os
import re
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import FrameType

from ehrdrift.errors import StudyError
from ehrdrift.scratch import RUN_FOLDER, Superseded, drafts_of, private

# DuckDB and Arrow pass on the system's words, but not its error number.
NO_ROOM = ("No space left on device", "Disk quota exceeded", "File too large")
CRASH = "last-crash.txt"


class Interruption:
    """Whether Ctrl-C or SIGTERM has come. Snakemake and DuckDB report either as a failure."""

    happened = False

    @classmethod
    def watch(cls) -> None:
        """Unless it has a handler, SIGTERM then acts as Ctrl-C does, so temporary files go."""
        usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def note(number: int, frame: FrameType | None) -> None:
            cls.happened, handler = True, usual[signal.Signals(number)]
            (handler if callable(handler) else signal.default_int_handler)(number, frame)

        if threading.current_thread() is threading.main_thread():
            for number in (number for number in usual if usual[number] != signal.SIG_IGN):
                signal.signal(number, note)


@contextmanager
def job(log: str, outputs: Mapping[str, str], errors: str) -> Iterator[dict[str, str]]:
    """Yields the paths to write to in place of `outputs`.

    A StudyError goes to the folder `errors`, which the main process shows when it stops.
    """
    # What the imports made lives as long as the job. Scanning it slows every collection, and exit.
    gc.freeze()
    gc.set_threshold(50_000)
    outputs = dict(outputs.items())  # Snakemake's is a list with names
    steps, is_alone = Path(errors).parent, RUN_FOLDER in os.environ
    if is_alone:  # in a process of its own, unlike under `check`
        Interruption.watch()
    try:
        with drafts_of(outputs, Path(log), steps) as drafts, _logged(Path(log)):
            yield drafts
    except Superseded:
        sys.exit("ehrdrift: a later run has taken over this output, so this job's work is dropped.")
    except (Exception, KeyboardInterrupt) as error:
        if Interruption.happened or isinstance(error, KeyboardInterrupt):
            raise (SystemExit(1) if is_alone else KeyboardInterrupt) from None  # the run says why
        if message := no_room(error, steps):
            _tell(message, Path(errors))
        if isinstance(error, StudyError):
            _tell(str(error), Path(errors))
        if is_alone:  # Python would print the error's message, into a cluster's log too
            private(steps / CRASH).write_text(traceback.format_exc(), encoding="utf-8")
            sys.exit(_without_messages(error))
        raise


def no_room(error: BaseException, folder: Path) -> str | None:
    """A message, if the error or one behind it comes from a full disk."""
    said = " ".join(map(str, _chain(error)))
    if cause := next((words for words in NO_ROOM if words in said), None):
        return (
            f"a file could not be written ({cause.lower()}). Make room on the disk of "
            f"'{folder}', and run the same command again."
        )
    return None


def take_errors(errors: Path) -> list[str]:
    """The jobs' messages, which are then forgotten."""
    files = [file for file in errors.glob("*") if re.fullmatch("[0-9a-f]{64}", file.name)]
    messages = sorted(filter(None, (file.read_text(encoding="utf-8") for file in files)))
    for file in files:
        file.unlink()
    return messages


@contextmanager
def _logged(log: Path) -> Iterator[None]:
    with private(log).open("w", encoding="utf-8") as file, redirect_stdout(file):
        starting = time.process_time()
        try:
            yield
            print(_usage(starting))
        except StudyError:
            print("The job stopped with a message, which the run prints as it ends.")
            raise
        except Exception as error:
            print(_without_messages(error))
            raise


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _without_messages(error: BaseException) -> str:
    """A traceback that can be shared. A library's message may quote a patient's record."""
    lines = ["Traceback (most recent call last):\n"]
    for cause in reversed(list(_chain(error))):
        lines += [*traceback.format_tb(cause.__traceback__), f"{type(cause).__name__}\n"]
    return "".join(lines) + f"The message may quote patients' data, so it is in _steps/{CRASH}."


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
        private(errors / name).write_text(message, encoding="utf-8")
        sys.exit(1)
    sys.exit(f"ehrdrift: {message}")
