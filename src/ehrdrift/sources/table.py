"""The stored table, as every task and group reads it."""

import json
from pathlib import Path

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.copies import ROW, numbered_rows
from ehrdrift.sources.spellings import respelled_levels
from ehrdrift.sql import Connection, file_literal, first_column, replaced, scalar
from ehrdrift.study.data import USUAL_ATTRIBUTES, TableData

TEXTS = {"text": "", "code": "", "value": "_word"}


class TableRecords:
    """The view `rows` has `origin`, `time`, any `subject` and `stay`, and the row's fingerprint.

    The study's other columns are there under the names that `stored` gives.
    """

    def __init__(self, db: Connection, data: TableData, path: Path) -> None:
        self.db, self.data, self.path = db, data, path
        notes = json.loads(_note(db, path, "ehrdrift"))
        self.columns: list[str] = notes["columns"]
        """All that the files have."""
        self.before_query: dict[str, tuple[int, int]] = notes["before_query"]
        self._places = {name: place for place, name in enumerate(self.columns)}
        db.execute(f"CREATE VIEW rows AS FROM {numbered_rows(path)}")
        self._stored = set(db.table("rows").columns)

    def stored(self, kind: str, name: str, key: str = "") -> str:
        column = name if name in self._places else find_column(name, self.columns, key)
        return f"{kind}{self._places[column]}"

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
        # Of a feature that is no attribute, only the codes or the words are stored as text.
        stored = (self.stored(kind, name, key) + end for kind, end in TEXTS.items())
        text = next(column for column in stored if column in self._stored)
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
        if _note(self.db, samples, "rows") != self.checksum():
            raise StudyError(
                "data.query: it no longer gives the rows that the cohort was built from, as when "
                "it uses today's date. Run again with --forceall."
            )


def _note(db: Connection, file: Path, key: str) -> str:
    notes = f"parquet_kv_metadata({file_literal(file)})"
    return scalar(db, f"SELECT decode(value) FROM {notes} WHERE key = '{key}'")
