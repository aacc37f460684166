"""A table with one row a prediction: stored once as Parquet, then read by every task and group."""

import re
from pathlib import Path

from pydantic import validate_call

from ehrdrift.patterns import find_column, folded
from ehrdrift.sources.cells import ALWAYS_MISSING, Cells, require_times
from ehrdrift.sources.flat_files import read_flat_files
from ehrdrift.sql import Connection, connect, identifier, literal
from ehrdrift.study.data import TableData

OWN_COLUMNS = ("__time", "__until", "__fingerprint", "file_row_number")


@validate_call
def store_table(data: TableData, destination: Path) -> None:
    with connect() as db:
        columns = read_flat_files(db, data)
        time_columns = [find_column(name, columns, "data.time") for name in data.time]
        time = Cells(data).time(time_columns)
        # Times repeat, and parsing them is the dear part.
        db.execute(f"""
            CREATE TABLE times AS
            SELECT *, {time.text} AS __text, {time.wall_clock} AS __time, {time.span} AS __span
            FROM (SELECT DISTINCT {", ".join(map(identifier, time_columns))} FROM cells)""")
        require_times(db, "times", "__text", "__time")
        db.execute(f"""
            COPY (
                SELECT cells.*, __time, date_trunc('day', __time) + __span AS __until,
                    {_fingerprint([name for name in columns if name not in time_columns])}
                        AS __fingerprint
                FROM cells LEFT JOIN times USING ({", ".join(map(identifier, time_columns))})
            ) TO {literal(destination)} (FORMAT parquet)""")


def _fingerprint(columns: list[str]) -> str:
    """Identifies a row by its content, so that folds depend on neither row order nor spelling."""
    cells = ", '|', ".join(f"cells.{identifier(name)}" for name in sorted(columns, key=folded))
    row = f"lower(concat(epoch_us(__time), '|', {cells or 'NULL'}, '|'))"
    for spelling, plain in {"true": "1", "yes": "1", "false": "0", "no": "0", ",": "."}.items():
        row = f"replace({row}, '{spelling}', '{plain}')"
    missing = "|".join(re.escape(text.lower()) for text in ALWAYS_MISSING if text)
    ignored = literal(rf"[\s\x{{A0}}]|{missing}")
    row = f"regexp_replace({row}, {ignored}, '', 'g')"
    return f"md5_number_lower(regexp_replace({row}, '(\\.\\d*[1-9])0+\\||\\.0+\\|', '\\1|', 'g'))"


class TableRecords:
    """The stored table, as the view `rows`. A sample's `origin` is its row there."""

    def __init__(self, db: Connection, data: TableData, path: Path) -> None:
        self.db, self.data, self.cells = db, data, Cells(data)
        options = "file_row_number = true, hive_partitioning = false"
        db.execute(f"CREATE VIEW rows AS FROM read_parquet({literal(path)}, {options})")
        self.columns = [name for name in db.table("rows").columns if name not in OWN_COLUMNS]

    def text(self, name: str, key: str) -> str:
        return self.cells.text(find_column(name, self.columns, key))

    def attribute(self, name: str, key: str) -> str:
        """A query for the `origin` and text `value` of each sample."""
        text = self.text(name, key)
        number = self.cells.number(text)
        if self.data.decimal == ",":
            text = f"CASE WHEN {number} IS NULL THEN {text} ELSE replace({text}, ',', '.') END"
        return f"""SELECT file_row_number AS origin, {text} AS value
            FROM rows WHERE {self.cells.is_recorded(number)}"""

    def usual_attributes(self) -> list[str]:
        return [name for name in self.columns if folded(name) in ("age", "sex", "gender")]
