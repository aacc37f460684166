"""The tables of an export, and the conventions that they all share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ehrdrift.sources.folder_tables import scan
from ehrdrift.sql import Connection, file_literal, first_column

ID, TEXT, NUMBER, TIME = "BIGINT", "VARCHAR", "DOUBLE", "TIMESTAMP"


@dataclass(frozen=True)
class Export:
    db: Connection
    tables: Mapping[str, list[Path]]
    exact_midnight: bool

    def rows(self, table: str, required: Mapping[str, str], **optional: str) -> str:
        """An absent table has no rows."""
        files = self.tables.get(table, [])
        return scan(self.db, files, {**required, **optional}, optional, _quote(self, files))

    def date_only(self, stem: str) -> str:
        """Whether the time of day is unknown, given the columns `<stem>_date` and `_datetime`."""
        if self.exact_midnight:
            return f"({_stamp(stem)} IS NULL)"
        return f"coalesce({_stamp(stem)}::TIME = TIME '00:00:00', true)"


def moment(stem: str) -> str:
    return f"coalesce({_stamp(stem)}, date_trunc('day', {stem}_date))"


def _stamp(stem: str) -> str:
    """The date is the required column. A datetime far from it is a filler, such as 1970-01-01."""
    is_near = f"coalesce(abs(date_diff('day', {stem}_date, {stem}_datetime)) <= 1, true)"
    return f"(CASE WHEN {is_near} THEN {stem}_datetime END)"


def coded(stem: str) -> dict[str, str]:
    """The columns that stand in for `<stem>_concept_id` where it is 0."""
    return {f"{stem}_source_concept_id": ID, f"{stem}_source_value": TEXT}


def item(stem: str) -> str:
    """What a row is about. A source value is marked, so that it cannot pass for a concept id."""
    concept = f"coalesce(nullif({stem}_concept_id, 0), nullif({stem}_source_concept_id, 0))"
    return f"coalesce({concept}::VARCHAR, 'SOURCE=' || {stem}_source_value)"


def among(column: str, concepts: Iterable[int]) -> str:
    return f"coalesce({column} IN ({', '.join(map(str, concepts)) or 'NULL'}), false)"


def _quote(export: Export, files: list[Path]) -> str:
    """Athena's download has tabs and no quoting, so a name can start with a quotation mark."""
    if not files or files[0].suffix.lower() == ".parquet":
        return '"'
    header = f"""FROM read_csv({file_literal(files[0])}, columns = {{line: 'VARCHAR'}},
        header = false, auto_detect = false, delim = chr(1), quote = '', strict_mode = false)
        LIMIT 1"""
    lines = first_column(export.db, header)
    return "" if any("concept_id\t" in line.lower() for line in lines if line) else '"'
