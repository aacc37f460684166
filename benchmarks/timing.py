"""Times a whole process, with its children."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile


class Failure(Exception):
    """A command failed, or two tools disagree."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float = 0.0
    """Of the largest single process."""
    printed: str = ""


def timed(command: Sequence[object], folder: Path, **environment: str) -> Timing:
    words = list(map(str, command))
    with NamedTemporaryFile("r") as usage:
        # Through a small process, because a child's peak memory starts from its parent's.
        process = subprocess.run(
            [sys.executable, "-S", __file__, usage.name, *words],
            cwd=folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise Failure(f"{' '.join(words)} failed:\n{process.stderr[-3000:]}")
        return Timing(*json.load(usage), process.stdout)


def _launch(destination: str, *command: str) -> int:
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    Path(destination).write_text(json.dumps([seconds, cpu_seconds, usage.ru_maxrss / 1024]))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_launch(*sys.argv[1:]))
