"""The tables of a MIMIC or OMOP folder, with every cell typed or refused."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ehrdrift.sources.reader import Column, Kind, Reader
from ehrdrift.sql import Connection, identifier
from ehrdrift.study.file_formats import FileFormat

KINDS: dict[str, Kind] = {
    "BIGINT": "integer",
    "INTEGER": "integer",
    "DOUBLE": "number",
    "TIMESTAMP": "timestamp",
    "VARCHAR": "name",
}


@dataclass(frozen=True)
class Folder:
    db: Connection
    tables: Mapping[str, Sequence[Path]]
    style: FileFormat
    _stored: dict[str, tuple[Mapping[str, str], str]] = field(default_factory=dict, init=False)

    def scan(self, table: str, columns: Mapping[str, str], optional: Collection[str] = ()) -> str:
        """A subquery with `columns` (name: SQL type). Those in `optional` may be absent.

        An absent table has no rows. A table is read again only for a column that is new.
        """
        known, rows = self._stored.get(table, ({}, ""))
        if not columns.items() <= known.items():
            required = {name: "data.path" for name in columns if name not in optional}
            reader = Reader.of(self.db, self.tables.get(table, ()), self.style, required)
            wanted = {name: Column((name,), KINDS[kind]) for name, kind in columns.items()}
            patient = next((name for name in ("subject_id", "person_id") if name in wanted), None)
            rows = reader.rows(wanted, table, patient)
            self._stored[table] = columns, rows
        typed = (f"{identifier(name)}::{columns[name]} AS {identifier(name)}" for name in columns)
        return f"(SELECT {', '.join(typed)} FROM {rows})"
