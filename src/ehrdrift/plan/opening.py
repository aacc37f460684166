"""What a run does before its first job: take the output for itself, and clear what is outdated."""

import atexit
import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from ehrdrift.errors import StudyError, listed
from ehrdrift.jobs import no_room, take_errors
from ehrdrift.plan.code import SOURCE_FILES, SOURCE_ROOT, SOURCE_STAMPS
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.locking import lock
from ehrdrift.scratch import PLANNED, RUN_FOLDER, remove


def open_run(graph: Graph, scheduled: set[str]) -> None:
    """`scheduled` are the files that this run will write."""
    try:
        _require_own(graph)
        atexit.register(lock(graph.layout.lock, graph.layout.output).close)
        _replace_scratch(graph)
        take_errors(graph.layout.errors)
        _remove_outdated(graph, scheduled)
        _remove_outdated_machine_code()
    except OSError as error:
        raise StudyError(no_room(error, graph.layout.output) or f"output: {error}") from None


def _require_own(graph: Graph) -> None:
    """A marker's folder is made before its step's files, so any without one are the user's."""
    foreign = [
        path
        for marker, step in graph.markers.items()
        for path in map(Path, step.outputs.values())
        if os.path.lexists(path) and not path.is_relative_to(graph.layout.steps)
        if not Path(marker).parent.exists()
    ]
    if foreign:
        raise StudyError(
            f"output: the run would replace {listed(foreign)}, which no run in this folder wrote. "
            "Move that away, or choose another folder."
        )


def _replace_scratch(graph: Graph) -> None:
    # The folder may be a link to a cluster's scratch disk, with other files and other studies.
    own = f"ehrdrift-{hashlib.sha256(bytes(graph.layout.output.resolve())).hexdigest()[:16]}-"
    for earlier in list(graph.layout.scratch.glob(f"{own}*")):
        # Renamed first, so that no job can move a half-deleted folder into place.
        remove(earlier.rename(earlier.with_name(own + uuid4().hex)))
    folder = (graph.layout.scratch / (own + uuid4().hex)).absolute()
    folder.mkdir(parents=True)
    readers = (step for step in graph.steps.values() if step.files)
    planned = {
        "stamps": SOURCE_STAMPS | graph.stamps,
        "modules": SOURCE_FILES,
        "in_place": graph.in_place,
        "reads": {path: step.files for step in readers for path in step.outputs.values()},
    }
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
