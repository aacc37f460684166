"""One run at a time on an output."""

import fcntl
import sys
from io import FileIO
from pathlib import Path

from ehrdrift.errors import StudyError


def lock(file: Path, output: Path) -> FileIO:
    """Holds while the result is open. Unlike Snakemake's lock, it ends with its process."""
    file.parent.mkdir(parents=True, exist_ok=True)
    opened = FileIO(file, "a+")
    try:
        fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        opened.close()
        raise StudyError(
            f"output: another run is writing to '{output}'. Wait for it, or choose another folder."
        ) from None
    except OSError:
        print(f"'{output}' cannot be locked. Start no second run on it.", file=sys.stderr)
    return opened
