"""Resolves concepts, such as `admission`, to the codes of one data set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import matching, matching_codes
from ehrdrift.sql import Connection, first_column, is_in
from ehrdrift.study.builtin.common import KNOWN_CONCEPTS
from ehrdrift.study.data import EventData


@dataclass(frozen=True)
class Concepts:
    data: EventData
    known_codes: Sequence[str]
    moved: Mapping[str, str] = field(default_factory=dict)
    """The new name of each code that `families` moves. It keeps the meaning of its old name."""

    @classmethod
    def stored(cls, db: Connection, data: EventData) -> Self:
        codes = first_column(db, "SELECT code FROM codes ORDER BY code")
        return cls(data, codes, dict(db.execute("SELECT code, moved_to FROM moved").fetchall()))

    def patterns(self, name: str) -> Sequence[str]:
        given = self.data.concepts.get(name)
        return (
            given.codes if given and given.codes is not None else self.data.BUILT_IN.get(name, ())
        )

    def codes(self, name: str) -> list[str]:
        found = (matching(pattern, self.known_codes) for pattern in self.patterns(name))
        moved = (old for pattern in self.patterns(name) for old in matching(pattern, self.moved))
        return sorted({self.moved[old] for old in moved}.union(*found))

    def condition(self, name: str) -> str:
        return is_in("code", self.codes(name))

    def require(self, name: str, needed_by: str) -> None:
        if not self.codes(name):
            raise StudyError(
                f"{needed_by} needs the concept '{name}', but no code matches "
                f"{listed(self.patterns(name)) or 'it'}. "
                f"Name its codes under `data.concepts.{name}`.{self.absent_tables_hint([name])}"
            )

    def absent_tables_hint(self, names: Iterable[str]) -> str:
        patterns = [pattern for name in names for pattern in self.patterns(name)]
        absent = self.data.absent_tables(patterns)
        return (
            f" Or add what the export lacks: {listed(absent, most=len(absent))}." if absent else ""
        )

    def resolve(self, names: Iterable[str], key: str, may_be_absent: bool = False) -> list[str]:
        """The codes of some concepts or patterns. `may_be_absent` excuses a defined concept."""
        found: set[str] = set()
        for name in names:
            if name not in KNOWN_CONCEPTS and name not in self.data.concepts:
                found.update(matching_codes([name], self.known_codes, key))
                continue
            defined = self.patterns(name) or name in self.data.concepts
            if not (may_be_absent and defined) or self.absent_tables_hint([name]):
                self.require(name, key)
            found.update(self.codes(name))
        return sorted(found)

    def check_given(self) -> None:
        """A default may match nothing, but a pattern that the user wrote must not."""
        codes = [*self.known_codes, *self.moved]
        for name, concept in self.data.concepts.items():
            matching_codes(concept.codes or (), codes, f"data.concepts.{name}")
