"""What a run does before its first job: take the output for itself, and mark its results stale."""

import atexit
import hashlib
import json
import os
import re
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ehrdrift.checksums import KNOWN
from ehrdrift.errors import StudyError
from ehrdrift.jobs import no_room, take_errors
from ehrdrift.plan import publishing
from ehrdrift.plan.code import SOURCE_FILES, SOURCE_ROOT, SOURCE_STAMPS
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.locking import lock
from ehrdrift.plan.steps import Step
from ehrdrift.scratch import PLANNED, RUN_FOLDER, discard, remove


def open_run(
    graph: Graph, scheduled: Set[Step] = frozenset(), forced: Set[Step] = frozenset()
) -> None:
    """A `forced` step stays outdated until it has run again, even if this run stops before it."""
    layout = graph.layout
    with output_errors(layout):
        atexit.register(lock(layout.lock, layout.output).close)
        _make_private(layout)
        _replace_scratch(graph)
        for step in forced:
            publishing.outdate(layout, step)
        for step in scheduled | forced:
            _clear(step)
        for step in set(graph.results) - scheduled:
            if publishing.is_published(layout, step) and not step.is_stored():
                publishing.restore(layout, step)
        publishing.mark_stale(layout)
        publishing.require_room(graph)
        known = {key: KNOWN[key] for key in (str(Path(file).absolute()) for file in graph.stamps)}
        layout.checksums.write_text(json.dumps(known), encoding="utf-8")
        take_errors(layout.errors)
        _remove_outdated_machine_code()


@contextmanager
def output_errors(layout: Layout) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudyError(no_room(error, layout.output) or f"output: {error}") from None


def require_plain_path(output: Path) -> None:
    """A cluster's job is a command in double quotes, which holds the paths of its inputs."""
    if found := re.search(r"[^\w @%+=:,./-]", str(output)):
        raise StudyError(
            f"output: on a cluster, a shell would interpret {found[0]!r} in '{output}'. "
            "Choose another folder."
        )


def _make_private(layout: Layout) -> None:
    """Also whatever an earlier run or a copy has left open. A link may lead to a shared folder."""
    layout.steps.mkdir(exist_ok=True)
    folders = [layout.steps / name for name in (*layout.outputs, "logs")]
    cohort = layout.published["cohort"]["cohort"]
    cohorts = (Path(cohort.format(task=task.name)) for task in layout.versions.glob("cohort/*"))
    for path in (layout.steps, *folders, *(p for f in folders for p in f.rglob("*")), *cohorts):
        if path.exists() and not path.is_symlink() and (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def _clear(step: Step) -> None:
    discard(step.receipt)
    for folder in map(Path, step.outputs.values()):
        # Snakemake is about to delete this folder, and what is still in it may be the user's.
        if folder.is_dir():
            folder.rename(folder.with_name(f"kept-{uuid4().hex}"))


def _replace_scratch(graph: Graph) -> None:
    # The folder may be a link to a cluster's scratch disk, with other files and other studies.
    own = f"ehrdrift-{hashlib.sha256(bytes(graph.layout.output.resolve())).hexdigest()[:16]}-"
    for earlier in list(graph.layout.scratch.glob(f"{own}*")):
        # Renamed first, so that no job can move a half-deleted folder into place.
        remove(earlier.rename(earlier.with_name(own + uuid4().hex)))
    folder = (graph.layout.scratch / (own + uuid4().hex)).absolute()
    folder.mkdir(0o700, parents=True)
    readers = (step for step in graph.steps.values() if step.files)
    planned = {
        "stamps": SOURCE_STAMPS | graph.stamps,
        "modules": SOURCE_FILES,
        "in_place": graph.in_place,
        "reads": {path: step.files for step in readers for path in step.outputs.values()},
    }
    (folder / PLANNED).write_text(json.dumps(planned), encoding="utf-8")
    os.environ[RUN_FOLDER] = str(folder)


def _remove_outdated_machine_code() -> None:
    """numba writes its index first. If it is stopped there, it loads the old code from then on."""
    for compiled in SOURCE_ROOT.glob("ehrdrift/**/__pycache__/*.nbc"):
        source = compiled.parents[1] / f"{compiled.name.partition('.')[0]}.py"
        with suppress(OSError):
            if compiled.stat().st_mtime < source.stat().st_mtime:
                compiled.unlink()
