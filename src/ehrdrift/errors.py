"""The error that users can fix themselves, and the wording helpers for it."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from ehrdrift.identifiers import WITHHELD, is_personal_value


class StudyError(Exception):
    """A fault in the study file or the data. Its message names the cause and the fix."""


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Offer the nearest known name, or else list a few."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from {listed(by_folded.values(), most=12)}." if by_folded else ""


def listed(values: Iterable[object], most: int = 5) -> str:
    """Messages reach logs, so a cell that is spelt like a name or an address is not quoted."""
    quoted = [f"'{value if isinstance(value, Path) else _shown(str(value))}'" for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def _shown(text: str) -> str:
    return WITHHELD if is_personal_value(text) else text[:60]
