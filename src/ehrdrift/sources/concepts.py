"""Resolves concepts, such as `admission`, to the codes of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import matching, matching_codes
from ehrdrift.sql import is_in
from ehrdrift.study.data import EventData


@dataclass(frozen=True)
class Concepts:
    data: EventData
    known_codes: Sequence[str]

    def patterns(self, name: str) -> Sequence[str]:
        given = self.data.concepts.get(name)
        return (
            given.codes if given and given.codes is not None else self.data.BUILT_IN.get(name, ())
        )

    def codes(self, name: str) -> list[str]:
        found = (matching(pattern, self.known_codes) for pattern in self.patterns(name))
        return sorted(set().union(*found))

    def condition(self, name: str) -> str:
        return is_in("code", self.codes(name))

    def require(self, name: str, needed_by: str) -> None:
        if not self.codes(name):
            raise StudyError(
                f"{needed_by} needs the concept '{name}', but no code matches "
                f"{listed(self.patterns(name)) or 'it'}. "
                f"Name its codes under `data.concepts.{name}`."
            )

    def check_given(self) -> None:
        """A default may match nothing, but a pattern that the user wrote must not."""
        for name, concept in self.data.concepts.items():
            matching_codes(concept.codes or (), self.known_codes, f"data.concepts.{name}")
