"""Patterns over codes and column names. Only `*` and `?` are special: real names hold brackets."""

import re
from collections.abc import Iterable, Sequence

from ehrdrift.errors import StudyError, suggestion


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return list(filter(re.compile(expression, re.DOTALL).fullmatch, names))


def matching_codes(patterns: Iterable[str], codes: Sequence[str], key: str) -> list[str]:
    """The codes that match, where every pattern must match some."""
    found: set[str] = set()
    for pattern in patterns:
        if not (matched := matching(pattern, codes)):
            families = sorted({re.sub("//.*", "//*", code) for code in codes})
            raise StudyError(
                f"{key}: the pattern '{pattern}' matches no code in the data. "
                + suggestion(pattern, [*families, *([] if "*" in pattern else codes)])
            )
        found.update(matched)
    return sorted(found)


def folded(column: str) -> str:
    """Column names match whatever their letter case and the spaces around them."""
    return column.strip().casefold()


def find_column(name: str, columns: Sequence[str], key: str) -> str:
    for column in columns:
        if folded(column) == folded(name):
            return column
    raise StudyError(f"{key}: the data has no column '{name}'. {_instead(name, columns)}")


def numbered(name: str, number: int) -> str:
    """What one of several different columns with the same header is called."""
    return f"{name} ({number})"


def _instead(name: str, columns: Sequence[str]) -> str:
    first, second = numbered(name, 1), numbered(name, 2)
    if {folded(first), folded(second)} <= set(map(folded, columns)):
        return f"Different columns share that header. Name one as '{first}' or '{second}'."
    return suggestion(name, columns)


def matching_columns(
    patterns: Iterable[str], columns: Sequence[str], key: str, optional: bool = False
) -> list[str]:
    """The columns that names, globs and `first..last` ranges select.

    Unless they are `optional`, each must select some.
    """
    by_folded = {folded(column): column for column in columns}
    found: list[str] = []
    for pattern in patterns:
        ends = pattern.split("..", 1)
        if folded(pattern) in by_folded:
            found.append(by_folded[folded(pattern)])
        elif len(ends) == 2 and (not optional or by_folded.keys() >= set(map(folded, ends))):
            first, last = (columns.index(find_column(end, columns, key)) for end in ends)
            if last < first and not optional:
                raise StudyError(f"{key}: the range '{pattern}' runs backwards. Swap its ends.")
            found += columns[first : last + 1]
        elif matched := matching(folded(pattern), by_folded):
            found += [by_folded[name] for name in matched]
        elif not optional:
            raise StudyError(
                f"{key}: '{pattern}' matches no column in the data. {_instead(pattern, columns)}"
            )
    return sorted(set(found), key=folded)
