"""What a run does before its first job: take the output for itself, and clear what is outdated."""

import fcntl
import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from ehrdrift.errors import StudyError
from ehrdrift.jobs import no_room, take_errors
from ehrdrift.plan.code import SOURCE_ROOT, SOURCE_STAMPS
from ehrdrift.plan.graph import Graph
from ehrdrift.scratch import PLANNED, RUN_FOLDER, remove


def open_run(graph: Graph, scheduled: set[str]) -> None:
    """`scheduled` are the files that this run will write."""
    try:
        _lock(graph.layout.lock, graph.layout.output)
        _replace_scratch(graph)
        take_errors(graph.layout.errors)
        _remove_outdated(graph, scheduled)
        _remove_outdated_machine_code()
    except OSError as error:
        raise StudyError(no_room(error, graph.layout.output) or f"output: {error}") from None


def _lock(file: Path, output: Path) -> None:
    """Unlike Snakemake's lock, this one ends with its process, and holds from any directory."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StudyError(
            f"output: another run is writing to '{output}'. Wait for it, or choose another folder."
        ) from None
    except OSError:
        print(f"'{output}' cannot be locked. Start no second run on it.", file=sys.stderr)


def _replace_scratch(graph: Graph) -> None:
    # The folder may be a link to a cluster's scratch disk, with other files and other studies.
    own = f"ehrdrift-{hashlib.sha256(bytes(graph.layout.output.resolve())).hexdigest()[:16]}-"
    for earlier in list(graph.layout.scratch.glob(f"{own}*")):
        # Renamed first, so that no job can move a half-deleted folder into place.
        remove(earlier.rename(earlier.with_name(own + uuid4().hex)))
    folder = (graph.layout.scratch / (own + uuid4().hex)).absolute()
    folder.mkdir(parents=True)
    planned = {"stamps": SOURCE_STAMPS | graph.stamps, "in_place": graph.in_place}
    (folder / PLANNED).write_text(json.dumps(planned), encoding="utf-8")
    os.environ[RUN_FOLDER] = str(folder)


def _remove_outdated(graph: Graph, scheduled: set[str]) -> None:
    """Files beside a marker are then always of its version, whatever the clocks say.

    Nor can a run that fails leave an earlier report, or old tables among new ones.
    """
    for marker, step in graph.markers.items():
        outputs, is_marked = step.outputs.values(), Path(marker).exists()
        if not (is_marked and scheduled.isdisjoint(outputs)):
            older = () if is_marked else Path(marker).parent.glob("*")
            for path in (*older, *map(Path, outputs)):
                remove(path)


def _remove_outdated_machine_code() -> None:
    """numba writes its index first. If it is stopped there, it loads the old code from then on."""
    for compiled in SOURCE_ROOT.glob("ehrdrift/**/__pycache__/*.nbc"):
        source = compiled.parents[1] / f"{compiled.name.partition('.')[0]}.py"
        with suppress(OSError):
            if compiled.stat().st_mtime < source.stat().st_mtime:
                compiled.unlink()
