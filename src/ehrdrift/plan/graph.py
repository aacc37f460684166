"""The steps of a run, looked up by rule and wildcards."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ehrdrift.errors import StudyError
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.steps import Step, digest_of, plain, short_hash
from ehrdrift.scratch import stamp


class Graph:
    def __init__(self, output: Path, scripts: Path) -> None:
        self.scripts = scripts
        self.layout = Layout(output)
        self.markers: dict[str, Step] = {}
        self.stamps: dict[str, list[int]] = {}
        self.in_place: list[str] = []
        """The user's files that any query of the records reads, since no job copies them."""
        self.steps: dict[tuple[str, frozenset[tuple[str, str]]], Step] = {}

    def step(self, rule: str, wildcards: Mapping[str, str]) -> Step:
        try:
            return self.steps[rule, frozenset(wildcards.items())]
        except KeyError:
            raise StudyError(
                f"The study has no `{rule}` job for {dict(wildcards)}. If the study file, the code "
                "or the data changed while it was running, run it again."
            ) from None

    def add(
        self,
        rule: str,
        wildcards: dict[str, str],
        settings: dict[str, Any],
        paths: dict[str, Any],
        after: Sequence[Step] = (),
        files: Sequence[Path] = (),
        selected: Iterable[str] = (),
        salt: str = "",
        selection: dict[str, Any] | None = None,
    ) -> Step:
        """A job's function receives `settings` and `paths`; only the first goes into its digest.

        A `selection` says which part of its work the job stores. It renames the job's file, but
        moves no later digest, since every selection holds the same values for those who read it.
        """
        script = self.scripts / f"{rule.partition('_')[0]}.py"
        settings, paths = plain(settings), plain(paths)
        stamps = {str(file): self._stamp(file) for file in files}
        digest = digest_of(script, settings | {"salt": salt}, after, stamps, selected)
        patterns, read = self.layout.outputs[rule], set(_texts(paths))
        inputs = [path for step in after for path in _needed(step, read)]
        marker = None
        if any("{digest}" in pattern for pattern in patterns.values()):
            wildcards = wildcards | {
                "digest": short_hash([digest, selection]) if selection else digest
            }
        else:
            name = "/".join([rule, *wildcards.values()])
            inputs.append(marker := self.layout.marker.format(step=name, digest=digest))
        outputs = {name: pattern.format(**wildcards) for name, pattern in patterns.items()}
        step = Step(
            digest, settings | paths | (selection or {}), inputs, outputs, marker, tuple(stamps)
        )
        self.steps[rule, frozenset(wildcards.items())] = step
        if marker:
            self.markers[marker] = step
        return step

    @property
    def jobs_by_rule(self) -> Counter[str]:
        return Counter(rule for rule, _ in self.steps)

    @property
    def targets(self) -> list[str]:
        """Snakemake makes a missing file only if it is asked for, or a job that runs reads it."""
        written = (path for step in self.markers.values() for path in step.outputs.values())
        kept = (path for path in written if not Path(path).is_relative_to(self.layout.steps))
        return [*self.markers, *kept]

    def _stamp(self, file: Path) -> list[int]:
        if str(file) not in self.stamps:
            # The run would take its own results for data, and overwrite what it reads.
            if file.resolve().is_relative_to((output := self.layout.output).resolve()):
                raise StudyError(
                    f"output: '{output}' holds the input '{file}'. Choose another folder."
                )
            self.stamps[str(file)] = stamp(file)
        return self.stamps[str(file)]


def _needed(step: Step, read: set[str]) -> list[str]:
    """Only what the job reads, or a deleted file that it has no use for would be made again."""
    outputs = list(step.outputs.values())
    return [path for path in outputs if path in read] or outputs


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
