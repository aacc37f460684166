"""The stored table, as every task and group reads it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.copies import ROW, numbered_rows
from ehrdrift.sources.spellings import respelled_levels
from ehrdrift.sql import Connection, file_literal, first_column, replaced, scalar
from ehrdrift.study.data import USUAL_ATTRIBUTES, TableData

ROWS, FEATURES, NOTES = "rows.parquet", "features.parquet", "notes.json"


class TableRecords:
    """The view `rows` has `origin`, `time`, any `subject` and `stay`, and the row's fingerprint.

    The study's labels and attributes are there too, under the names that `stored` gives.
    """

    def __init__(self, db: Connection, data: TableData, folder: Path) -> None:
        self.db, self.data, self.folder = db, data, folder
        notes = json.loads((folder / NOTES).read_bytes())
        self.columns: list[str] = notes["columns"]
        """All that the files have."""
        self.before_query: dict[str, tuple[int, int]] = notes["before_query"]
        self._places = {name: place for place, name in enumerate(self.columns)}
        db.execute(f"CREATE VIEW rows AS FROM {numbered_rows(folder / ROWS)}")

    def stored(self, kind: str, name: str, key: str = "") -> str:
        column = name if name in self._places else find_column(name, self.columns, key)
        return f"{kind}{self._places[column]}"

    @cached_property
    def features(self) -> Any:
        """The file of `value` and `code` columns, in the order of `rows`."""
        from pyarrow.parquet import ParquetFile  # slow to import, and most jobs need none

        return ParquetFile(self.folder / FEATURES)

    def words(self, name: str, origins: Any) -> list[str | None]:
        """What a feature's column holds in those rows, apart from plain numbers."""
        stored = [self.stored("code", name), f"{self.stored('value', name)}_word"]
        return self.features.read(stored, use_threads=False)[0].take(origins).to_pylist()

    def times(self, stored: str) -> str:
        """A query for each row's `origin`, its `time`, and `until`: the end of its day or span.

        It also gives `has_clock`, and `ahead` of UTC, which is null if no offset is written.
        """
        return f"""
            SELECT origin, {stored} AS time, {stored}_has_clock AS has_clock,
                to_minutes({stored}_ahead) AS ahead, date_trunc('day', {stored})
                    + if({stored}_months = 0, INTERVAL 1 DAY, to_months({stored}_months)) AS until
            FROM rows"""

    def attribute(self, name: str, key: str) -> str:
        """A query for the `origin` and text `value` of each sample."""
        text = self.stored("text", name, key)
        levels = first_column(self.db, f"SELECT DISTINCT {text} FROM rows WHERE {text} NOTNULL")
        return f"SELECT origin, {replaced(text, respelled_levels(levels))} AS value FROM rows"

    def usual_attributes(self) -> list[str]:
        return [name for name in self.columns if folded(name) in USUAL_ATTRIBUTES]

    def checksum(self) -> str:
        """Of the rows that a query gave, in their order. The files' own rows cannot change."""
        query = f"SELECT bit_xor(hash(origin, {ROW})) FROM rows"
        return str(scalar(self.db, query)) if self.data.query else "files"

    def require_rows_of(self, samples: Path) -> None:
        """The table is read again for a new column, while its cohort may be kept."""
        notes = f"parquet_kv_metadata({file_literal(samples)}) WHERE key = 'rows'"
        if scalar(self.db, f"SELECT decode(value) FROM {notes}") != self.checksum():
            raise StudyError(
                "data.query: it no longer gives the rows that the cohort was built from, as when "
                "it uses today's date. Run again with --forceall."
            )
