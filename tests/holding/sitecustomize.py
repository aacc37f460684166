"""Holds a job at a chosen moment, so that a test can strike then. Python loads this at start-up.

HOLD is `script,event,folder`. At that audit event the job writes its process id to `held` in the
folder, and waits for `released`. A file that it was about to move is cut in half first.
"""

import os
import sys
import time
from pathlib import Path


def hold(event, arguments):
    if event != EVENT or (FOLDER / "held").exists():
        return
    if event == "shutil.move":
        draft = Path(arguments[0])
        for file in filter(Path.is_file, (draft, *draft.rglob("*"))):
            os.truncate(file, file.stat().st_size // 2)
    (FOLDER / "pid").write_text(str(os.getpid()))
    (FOLDER / "pid").rename(FOLDER / "held")
    while not (FOLDER / "released").exists():
        time.sleep(0.05)


if "HOLD" in os.environ:
    SCRIPT, EVENT, folder = os.environ["HOLD"].split(",", 2)
    FOLDER = Path(folder)
    if sys.orig_argv[-1].endswith(f".{SCRIPT}.py"):
        sys.addaudithook(hold)
