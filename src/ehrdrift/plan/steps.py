"""A step is one job, with a digest of everything that can change what it writes.

Every path that a job writes has the digest in it. A change of settings, code or data is therefore
a missing file, and a queued job cannot run on an edited study.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ehrdrift.checksums import matches, read_json
from ehrdrift.plan.code import code_digest
from ehrdrift.scratch import receipt_of


@dataclass(frozen=True, eq=False)
class Step:
    rule: str
    digest: str
    arguments: dict[str, Any]
    """For the job's function: plain values, and the paths that it reads."""
    inputs: list[str]
    outputs: dict[str, str]
    published: dict[str, str]
    """Where the outputs that are results are copied to, under the same names."""
    files: tuple[str, ...]
    """The user's. As inputs, a brace in a path or a future date would make Snakemake fail."""

    @property
    def output(self) -> str:
        [only] = self.outputs.values()
        return only

    @property
    def results(self) -> list[str]:
        return [self.outputs[name] for name in self.published]

    @property
    def receipt(self) -> Path:
        return receipt_of(self.outputs.values())

    def is_stored(self) -> bool:
        """Whether every output is in `_steps`, as its job wrote it."""
        folder, checksums = self.receipt.parent, read_json(self.receipt)
        names = {Path(path).relative_to(folder).as_posix() for path in self.outputs.values()}
        return names <= checksums.keys() and matches(folder, checksums)


def digest_of(
    script: Path,
    settings: dict[str, Any],
    after: Iterable[Step],
    contents: dict[str, list[Any]],
    selected: Iterable[str],
) -> str:
    """`after` are the steps before this one, `contents` of the user's files, `selected` code."""
    code = code_digest(script, tuple(selected))
    return short_hash([code, settings, [step.digest for step in after], contents])


def short_hash(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def plain(settings: dict[str, Any]) -> dict[str, Any]:
    return to_jsonable_python(settings, exclude_none=True)
