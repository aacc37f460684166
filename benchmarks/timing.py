"""Times a whole process, with its children."""

import os
import subprocess
import time
from dataclasses import dataclass
from tempfile import TemporaryFile


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of the largest single process."""
    printed: str


def timed(command: list[object], folder: object) -> Timing:
    with TemporaryFile("w+") as printed, TemporaryFile("w+") as complaints:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=printed, stderr=complaints
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        complaints.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{complaints.read()[-3000:]}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timing(seconds, cpu_seconds, usage.ru_maxrss / 1024, printed.read())
