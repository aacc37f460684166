"""The results that the user sees are copies, made from `_steps` once a run has them all.

No job reads such a copy, so editing one changes no answer. For each step, a record in `.versions`
holds its digest and the checksums of its copies. Every file that no record lists is the user's.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ehrdrift.checksums import checksum, matches, read_json
from ehrdrift.errors import StudyError, listed
from ehrdrift.plan.graph import Graph
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.steps import Step
from ehrdrift.scratch import RUN_FOLDER, deliver, private, remove_listed

RECORD = "published.json"
STALE = (
    b'\n<p class="banner" id="stale" role="alert"><strong>This report is out of date.</strong> '
    b"A later run failed, or has not finished. This page and the tables and figures beside it "
    b"come from an earlier run.</p>"
)


def is_published(layout: Layout, step: Step) -> bool:
    """Whether the step's copies are of this version, and as they were written."""
    record = read_json(_folder(layout, step) / RECORD)
    files = record.get("files", {})
    return record.get("digest") == step.digest and bool(files) and matches(layout.output, files)


def is_current(graph: Graph) -> bool:
    return all(is_published(graph.layout, step) for step in graph.results)


def publish(graph: Graph) -> None:
    """Replaces the earlier results, all or none. Until there is a report, any part is welcome."""
    layout = graph.layout
    outdated = [step for step in graph.results if not is_published(layout, step)]
    copies = {step: dict(_copies(layout, step)) for step in outdated if step.is_stored()}
    if len(copies) < len(outdated) and _has_report(layout):
        return
    for step, own in copies.items():
        _require_own(layout, step, (name for name, source in own.items() if source.is_file()))
    drafts = {}
    try:
        # A full disk strikes here, while the earlier results are whole.
        for name, source in (copy for own in copies.values() for copy in own.items()):
            if source.is_dir():
                (layout.output / name).mkdir(parents=True, exist_ok=True)
            else:
                path = layout.output / name
                drafts[path] = _draft_of(path)
                _write(drafts[path], source, is_private=source.name == "cohort.parquet")
        # Every old table goes before a new one comes. The report is last, and stale until then.
        for step in outdated:
            if step.rule != "report":
                new = copies.get(step, {})
                old = {*_files(layout, step), *new}
                remove_listed(layout.output, old - {name for name in new if new[name].is_dir()})
        for step, own in copies.items():
            _record(layout, step, step.digest, {name: checksum(own[name]) for name in own})
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def require_room(graph: Graph) -> None:
    """Refuses at the start, if a table or the report would replace a file of the user's."""
    for step in graph.results:
        files = (path for path in map(Path, step.published.values()) if not path.is_dir())
        names = (file.relative_to(graph.layout.output).as_posix() for file in files)
        _require_own(graph.layout, step, names)


def _require_own(layout: Layout, step: Step, names: Iterable[str]) -> None:
    """`names` are files that the step would publish."""
    folder, own = _folder(layout, step), _files(layout, step)
    if folder.exists() and not own:  # the step has published here, but its list is lost
        return
    paths = (layout.output / name for name in names if name not in own)
    if foreign := [path for path in paths if os.path.lexists(path)]:
        raise StudyError(
            f"output: the run would replace {listed(foreign)}, which no run in this folder wrote. "
            "Move that away, or choose another folder."
        )


def restore(layout: Layout, step: Step) -> None:
    """Puts a step's results back into `_steps`, from copies that `is_published` vouches for."""
    own = [layout.output / name for name in _files(layout, step)]
    with TemporaryDirectory(dir=os.environ[RUN_FOLDER]) as folder:
        for path in own:
            draft = folder / path.relative_to(layout.output)
            (draft if path.is_dir() else draft.parent).mkdir(parents=True, exist_ok=True)
            if path.is_file():
                shutil.copyfile(path, draft)
        drafts = {
            Path(step.outputs[name]): folder / Path(path).relative_to(layout.output)
            for name, path in step.published.items()
        }
        deliver(step.receipt, drafts)


def outdate(layout: Layout, step: Step) -> None:
    """The copies stay until they are replaced, but no longer count as the step's results."""
    if own := _files(layout, step):
        _record(layout, step, None, own)


def mark_stale(layout: Layout) -> None:
    if not _has_report(layout):
        return
    if (summary := read_json(layout.summary)) and not summary.get("stale"):
        text = json.dumps(summary | {"stale": True}, indent=2, ensure_ascii=False)
        _replace(layout.summary, f"{text}\n".encode())
    with suppress(FileNotFoundError):
        if STALE not in (page := layout.page.read_bytes()):
            _replace(
                layout.page, re.sub(rb"<body[^>]*>", lambda tag: tag[0] + STALE, page, count=1)
            )


def leftovers(graph: Graph) -> list[Path]:
    """The folders of tasks and analyses that were published, but have no job any longer."""
    layout, found = graph.layout, set()
    recorded = {path.parent for path in layout.versions.glob("*/**/*") if path.is_file()}
    for folder in recorded - {_folder(layout, step) for step in graph.results}:
        rule, *values = folder.relative_to(layout.versions).parts
        wildcards = dict(zip(("task", "analysis"), values, strict=False))
        for pattern in layout.published.get(rule, {}).values():
            with suppress(KeyError):
                if (path := Path(pattern.format(**wildcards))).exists():
                    found.add(path if path.is_dir() else path.parent)
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def _folder(layout: Layout, step: Step) -> Path:
    """The step's own in `.versions`."""
    return layout.versions / step.receipt.parent.relative_to(layout.steps)


def _has_report(layout: Layout) -> bool:
    """`rm -r output/*` spares the hidden record, which alone is no report."""
    return (layout.versions / "report").exists() and (
        layout.page.exists() or layout.summary.exists()
    )


def _files(layout: Layout, step: Step) -> dict[str, str]:
    """The checksums of the step's copies, by their paths from the output."""
    return read_json(_folder(layout, step) / RECORD).get("files", {})


def _record(layout: Layout, step: Step, digest: str | None, files: object) -> None:
    _replace(
        _folder(layout, step) / RECORD, json.dumps({"digest": digest, "files": files}).encode()
    )


def _copies(layout: Layout, step: Step) -> Iterator[tuple[str, Path]]:
    """Each file and folder to publish: its path from the output, and where it is stored."""
    stored = [step.receipt.parent / name for name in read_json(step.receipt)]
    for name, target in step.published.items():
        for path in stored:
            if path.is_relative_to(source := step.outputs[name]):
                copy = target / path.relative_to(source)
                yield copy.relative_to(layout.output).as_posix(), path


def _draft_of(path: Path) -> Path:
    """Beside the file, since only a rename is atomic and a folder may be a link to another disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.partial")


def _write(draft: Path, source: Path, is_private: bool) -> None:
    with source.open("rb") as stored, (private(draft) if is_private else draft).open("wb") as file:
        shutil.copyfileobj(stored, file)
        # After a power cut, a renamed file could otherwise be empty.
        file.flush()
        os.fsync(file.fileno())


def _replace(path: Path, content: bytes) -> None:
    (draft := _draft_of(path)).write_bytes(content)
    draft.replace(path)
