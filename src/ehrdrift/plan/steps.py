"""A step is one job, with a digest of everything that can change what it writes.

An intermediate file has the digest in its name. A step whose files have fixed names reads an empty
marker that has it instead. Either way, a change of settings, code or data is a missing file, which
Snakemake notices even without its metadata, and a queued job cannot run on an edited study.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ehrdrift.plan.code import code_digest


@dataclass(frozen=True)
class Step:
    digest: str
    arguments: dict[str, Any]
    """For the job's function: plain values, and the paths that it reads."""
    inputs: list[str]
    outputs: dict[str, str] = field(default_factory=dict)
    marker: str | None = None
    """The input that holds the digest, if the outputs' names do not."""
    files: tuple[str, ...] = ()
    """The user's. As inputs, a brace in a path or a future date would make Snakemake fail."""

    @property
    def output(self) -> str:
        [only] = self.outputs.values()
        return only


def digest_of(
    script: Path,
    settings: dict[str, Any],
    after: Iterable[Step],
    stamps: dict[str, list[int]],
    selected: Iterable[str],
) -> str:
    """`after` are the steps before this one, `stamps` of the user's files, `selected` its code."""
    code = code_digest(script, tuple(selected))
    return short_hash([code, settings, [step.digest for step in after], stamps])


def short_hash(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def plain(settings: dict[str, Any]) -> dict[str, Any]:
    return to_jsonable_python(settings, exclude_none=True)
