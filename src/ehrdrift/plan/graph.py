"""The steps of a run, looked up by rule and wildcards."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ehrdrift.errors import StudyError
from ehrdrift.plan.layout import Layout
from ehrdrift.plan.steps import Step, digest_of, plain


class Graph:
    def __init__(self, output: Path, scripts: Path) -> None:
        self.scripts = scripts
        self.layout = Layout(output)
        self.markers: list[str] = []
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
    ) -> Step:
        """A job's function receives `settings` and `paths`; only the first goes into its digest."""
        script = self.scripts / f"{rule.partition('_')[0]}.py"
        digest = digest_of(script, settings | {"salt": salt}, after, files, selected)
        patterns = self.layout.outputs[rule]
        inputs = [*map(str, files), *(path for step in after for path in step.outputs.values())]
        if any("{digest}" in pattern for pattern in patterns.values()):
            wildcards = wildcards | {"digest": digest}
        else:
            name = "/".join([rule, *wildcards.values()])
            inputs.append(marker := self.layout.marker.format(step=name, digest=digest))
            self.markers.append(marker)
        outputs = {name: pattern.format(**wildcards) for name, pattern in patterns.items()}
        step = Step(digest, plain(settings | paths), inputs, outputs)
        self.steps[rule, frozenset(wildcards.items())] = step
        return step
