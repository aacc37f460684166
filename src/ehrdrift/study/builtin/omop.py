"""The tables and concepts of an OMOP export."""

REQUIRED_TABLES: tuple[str, ...] = ()
OPTIONAL_TABLES: tuple[str, ...] = ()
GROUP_TABLES: dict[str, tuple[str, ...]] = {}
"""A default group is left out if none of its tables is there."""

CONCEPTS: dict[str, list[str]] = {}
