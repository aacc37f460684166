"""A table with one row a prediction: stored once as Parquet, then read by every task and group."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import validate_call

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.cells import ALWAYS_MISSING, Cells, Time
from ehrdrift.sources.flat_files import no_rows, open_cells
from ehrdrift.sources.times import create_times
from ehrdrift.sql import Connection, connect, file_literal, identifier, literal, scalar
from ehrdrift.study.data import USUAL_ATTRIBUTES, TableData

ROW_NUMBER = "file_row_number"


@validate_call
def store_table(data: TableData, columns: list[str], destination: Path) -> None:
    with connect() as db, open_cells(db, data, keep_doubles=True) as (names, cells):
        if ROW_NUMBER in map(folded, names):
            raise StudyError(f"data: the name '{ROW_NUMBER}' is reserved. Rename that column.")
        notes = f"decimal_mark: '{cells.files.decimal or '.'}'"
        if data.query:
            [(patients, rows)] = db.table("before_query").fetchall()
            notes += f", before_query: '{patients} {rows}'"
        # Small row groups keep a wide table streaming through little memory.
        options = f"FORMAT parquet, ROW_GROUP_SIZE 16384, KV_METADATA {{{notes}}}"
        # No result depends on the rows' order, and keeping it would leave a wide table one thread.
        db.execute("SET preserve_insertion_order = false")
        if not scalar(db, f"COPY (FROM cells) TO {literal(destination)} ({options})"):
            raise no_rows(data)


def _fingerprint(columns: list[str]) -> str:
    """Identifies a row by its content, so that folds depend on neither row order nor spelling."""
    cells = "".join(f"{identifier(name)}, '|', " for name in sorted(columns, key=folded))
    row = f"lower(concat({cells}''))"
    for spelling, plain in {"true": "1", "yes": "1", "false": "0", "no": "0", ",": "."}.items():
        row = f"replace({row}, '{spelling}', '{plain}')"
    missing = "|".join(re.escape(text.lower()) for text in ALWAYS_MISSING if text)
    ignored = literal(rf"[\s\x{{A0}}]|{missing}")
    row = f"regexp_replace({row}, {ignored}, '', 'g')"
    return f"md5_number_lower(regexp_replace({row}, '(\\.\\d*[1-9])0+\\||\\.0+\\|', '\\1|', 'g'))"


class TableRecords:
    """The stored table, as the view `rows`, whose columns are text but for the `doubles`.

    A sample's `origin` is its row there.
    """

    def __init__(self, db: Connection, data: TableData, path: Path) -> None:
        self.db, self.path = db, path
        self.data = data.model_copy(update={"decimal": self._note("decimal_mark") or data.decimal})
        self.cells = Cells(self.data)
        options = "file_row_number = true, hive_partitioning = false"
        db.execute(f"CREATE VIEW rows AS FROM read_parquet({file_literal(path)}, {options})")
        stored = db.table("rows")
        types = dict(zip(stored.columns, map(str, stored.types), strict=True))
        self.columns = [name for name in types if name != ROW_NUMBER]
        self.doubles = {name for name in self.columns if types[name] == "DOUBLE"}

    def _note(self, key: str) -> str:
        stored = f"parquet_kv_metadata({file_literal(self.path)}) WHERE key = '{key}'"
        return scalar(self.db, f"SELECT coalesce(min(decode(value)), '') FROM {stored}")

    def before_query(self) -> tuple[int, int]:
        """The patients and rows that the files held."""
        patients, rows = self._note("before_query").split()
        return int(patients), int(rows)

    def text(self, name: str, key: str) -> str:
        return self.cells.text(find_column(name, self.columns, key))

    def fingerprints(self, origins: str) -> str:
        """A query for the `content` of the rows in the query `origins`. It reads every column."""
        times = [find_column(name, self.columns, "data.time") for name in self.data.time]
        content = _fingerprint([name for name in self.columns if name not in times])
        return f"""SELECT file_row_number AS origin, {content} AS content
            FROM rows WHERE file_row_number IN ({origins})"""

    def times(self, names: Sequence[str], key: str, table: str, in_full: bool = False) -> str:
        """A query for each row's `origin`, its `time`, and `until`: the end of its day or span.

        `in_full` adds `has_clock`, and `ahead` of UTC, which is null if no offset is written.
        The distinct times are kept in `table`.
        """
        names = [find_column(name, self.columns, key) for name in names]
        columns = ", ".join(map(identifier, names))
        written = ", ".join(f"{identifier(name)}::VARCHAR" for name in names)

        def readings(time: Time) -> dict[str, str]:
            ahead = f"CASE WHEN {time.has_offset} THEN {time.wall_clock} - {time.instant} END"
            details = {"has_clock": time.has_clock, "ahead": ahead} if in_full else {}
            return {"time": time.wall_clock, "span": time.span} | details

        # Times repeat, and parsing them is the dear part.
        texts = f"""SELECT [{written}] AS written, {self.cells.time_text(names)} AS text
            FROM (SELECT DISTINCT {columns} FROM rows)"""
        create_times(self.db, self.cells, table, texts, readings, names, key)
        return f"""
            SELECT * EXCLUDE (written, text, span), date_trunc('day', time) + span AS until
            FROM (SELECT file_row_number AS origin, [{written}] AS written FROM rows)
            JOIN {table} USING (written)"""

    def attribute(self, name: str, key: str) -> str:
        """A query for the `origin` and text `value` of each sample."""
        value, number = "text", self.cells.number("text")
        if self.data.decimal == "," or self.data.thousands:
            value = f"if({number} IS NULL, text, {self.cells.respelled_number('text')})"
        return f"""SELECT origin, {value} AS value
            FROM (SELECT file_row_number AS origin, {self.text(name, key)} AS text FROM rows)
            WHERE {self.cells.is_recorded(number)}"""

    def usual_attributes(self) -> list[str]:
        return [name for name in self.columns if folded(name) in USUAL_ATTRIBUTES]
