"""The steps of a run, looked up by rule and wildcards."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ehrdrift.checksums import KNOWN, checksum, read_json, stamp
from ehrdrift.errors import StudyError
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.steps import Step, digest_of, plain, short_hash


class Graph:
    def __init__(self, output: Path, scripts: Path) -> None:
        if found := re.search(r"<\w+>", str(output)):
            raise StudyError(
                f"output: Snakemake would take '{found[0]}' in '{output}' for a placeholder. "
                "Choose another folder."
            )
        self.scripts = scripts
        self.layout = Layout(output)
        # The last run's checksums spare this plan, and each cluster job's, from reading the data.
        KNOWN.update(read_json(self.layout.checksums) | KNOWN)
        self.stamps: dict[str, list[int]] = {}
        self.in_place: list[str] = []
        """The user's files that any query of the records reads, since no job copies them."""
        self.steps: dict[tuple[str, frozenset[tuple[str, str]]], Step] = {}

    def step(self, rule: str, wildcards: Mapping[str, str]) -> Step:
        """If the wildcards hold a digest, it must be this plan's."""
        step = self.steps.get((rule, frozenset(w for w in wildcards.items() if w[0] != "digest")))
        if not step or wildcards.get("digest", step.receipt.stem) != step.receipt.stem:
            raise StudyError(
                f"The study has no `{rule}` job for {dict(wildcards)}. If the study file, the code "
                "or the data changed while it was running, run it again."
            )
        return step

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
        contents = {str(file): self._content(file) for file in files}
        digest = digest_of(script, settings | {"salt": salt}, after, contents, selected)
        read = set(_texts(paths))
        values = wildcards | {"digest": short_hash([digest, selection]) if selection else digest}
        step = self.steps[rule, frozenset(wildcards.items())] = Step(
            rule,
            digest,
            arguments=settings | paths | (selection or {}),
            inputs=[path for earlier in after for path in _needed(earlier, read)],
            outputs={name: p.format(**values) for name, p in self.layout.outputs[rule].items()},
            published={name: p.format(**values) for name, p in self.layout.published[rule].items()},
            files=tuple(contents),
        )
        return step

    @property
    def jobs_by_rule(self) -> Counter[str]:
        return Counter(rule for rule, _ in self.steps)

    @property
    def results(self) -> list[Step]:
        """The steps that have something to publish. The report is last."""
        return [step for step in self.steps.values() if step.published]

    def _content(self, file: Path) -> list[Any]:
        """Size, time of modification and checksum."""
        if str(file) not in self.stamps:
            # The run would take its own results for data, and overwrite what it reads.
            if file.resolve().is_relative_to((output := self.layout.output).resolve()):
                raise StudyError(
                    f"output: '{output}' holds the input '{file}'. Choose another folder."
                )
            self.stamps[str(file)] = stamp(file)
        try:
            return [*self.stamps[str(file)][:2], checksum(file)]
        except OSError as error:
            raise StudyError(f"data: '{file}' cannot be read: {error.strerror}.") from None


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
