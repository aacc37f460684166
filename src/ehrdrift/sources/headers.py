"""Gives each column one name, however its header is padded, accented or repeated."""

import unicodedata
from collections.abc import Mapping

from ehrdrift.patterns import folded, numbered
from ehrdrift.sql import Connection, identifier, scalar


def named_columns(db: Connection, source: str, headers: Mapping[str, str]) -> dict[str, str]:
    """Each name with its column of `source`, given what is written above each of those.

    A column that only repeats an earlier one with its header, as after a join, is dropped.
    If they differ, all are numbered, so that none can pass for another.
    """
    names = {
        column: _tidied(header) or _tidied(column) or "_" for column, header in headers.items()
    }
    alike: dict[str, list[str]] = {}
    for column, name in names.items():
        alike.setdefault(folded(name), []).append(column)
    apart = {name for name, twins in alike.items() if _differ(db, source, twins)}
    found: dict[str, str] = {}
    for column, name in names.items():
        place = alike[folded(name)].index(column)
        if folded(name) in apart:
            found[numbered(name, place + 1)] = column
        elif place == 0:
            found[name] = column
    return found


def _tidied(header: str) -> str:
    return unicodedata.normalize("NFC", header.replace("\xa0", " ").strip())


def _differ(db: Connection, source: str, columns: list[str]) -> bool:
    first, *others = (f"{identifier(column)}::VARCHAR" for column in columns)
    adds = " OR ".join(f"nullif({other}, {first}) NOTNULL" for other in others)
    return bool(others and scalar(db, f"SELECT bool_or({adds}) FROM {source}"))
