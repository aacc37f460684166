"""Reads the files of one table into typed Parquet, whatever the kind of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ehrdrift.errors import StudyError
from ehrdrift.patterns import find_column, folded
from ehrdrift.sources import cells
from ehrdrift.sources.copies import numbered_rows, repeated_across_files
from ehrdrift.sources.files import File
from ehrdrift.sources.fingerprints import Fingerprints, cell_hashes
from ehrdrift.sources.times import TimeColumn, days_in, local_clock
from ehrdrift.sql import Connection, identifier, literal, scan, scratch_folder
from ehrdrift.study.file_formats import FileFormat
from ehrdrift.threads import prefetched

Kind = Literal[
    "text", "code", "name", "value", "spelled", "number", "integer", "time", "timestamp", "hash"
]
"""What a column is read as. Some are stored as several columns, with the suffixes named here.

text       an id, label or category
code       keeps its zeros; a `name` is also never missing
value      a number, with `_word` for the text of any cell that is not plainly one
spelled    a value, with `_text` for each cell that is not stored as a float
number     refuses a cell that is none, as `integer` does
time       with `_months`, `_has_clock` and `_ahead`; a `timestamp` is the local clock alone
hash       what the column adds to its row's fingerprint
"""


class Column(NamedTuple):
    names: tuple[str, ...]
    """Its header, or those of a year, a month and a day."""
    kind: Kind
    key: str = "data.path"
    """The key of the study file that a message about it names."""


class Reader:
    def __init__(
        self,
        db: Connection,
        files: Sequence[File],
        style: FileFormat,
        required: Mapping[str, str] | None = None,
        shown: str | None = None,
    ) -> None:
        """Each file must have the `required` columns, which map to the keys that name them."""
        self.db, self.style, self.shown = db, style, shown
        self.files = [file for file in files if file.places]
        spellings: dict[str, str] = {}
        for file in self.files:
            spellings = {folded(name): name for name in file.places} | spellings
            for name, key in (required or {}).items():
                try:
                    find_column(name, list(file.places), key)
                except StudyError as error:
                    raise StudyError(f"{error}\nThat is in {self._called(file)}.") from None
        in_order = dict.fromkeys(folded(name) for file in self.files for name in file.places)
        self.columns = [spellings[name] for name in in_order]

    @classmethod
    def of(
        cls, db: Connection, paths: Sequence[Path], style: FileFormat, required: Mapping[str, str]
    ) -> Self:
        return cls(db, [File(db, path, style, required) for path in paths], style, required)

    def store(
        self,
        wanted: Mapping[str, Column],
        destination: Path,
        fingerprints: Fingerprints | None = None,
    ) -> None:
        batches = self.batches(wanted, fingerprints)
        with parquet_writer(destination, next(batches).schema) as writer:
            for batch in batches:
                writer.write_batch(batch)

    def rows(self, wanted: Mapping[str, Column], source: str, patient: str | None = None) -> str:
        """A subquery for the wanted columns. Rows that several files repeat count once.

        The others are counted in the table `copies`, under `source`.
        """
        path, db = scratch_folder(self.db) / "rows.parquet", self.db
        if len(self.files) < 2:
            self.store(wanted, path)
            return scan(path)
        times = wanted["time"].names if "time" in wanted else ()
        self.store(wanted, path, Fingerprints(self.columns, times))
        rows, repeated = numbered_rows(path), identifier(path.parent.name)
        db.execute(f"""
            CREATE TABLE {repeated} AS {repeated_across_files(rows)};
            CREATE TEMP TABLE IF NOT EXISTS copies (source VARCHAR, rows BIGINT, patients BIGINT);
            DELETE FROM copies WHERE source = {literal(source)};
            INSERT INTO copies SELECT {literal(source)}, count(*), count(DISTINCT {patient or "0"})
            FROM {rows} SEMI JOIN {repeated} USING (origin)""")
        return f"(FROM {rows} ANTI JOIN {repeated} USING (origin))"

    def batches(
        self, wanted: Mapping[str, Column], fingerprints: Fingerprints | None = None
    ) -> Iterator[pa.RecordBatch]:
        """The wanted columns, and each row's `file`. A column that a file lacks is empty there.

        The first batch has no rows.
        """
        times = {
            column: TimeColumn(
                self.db, "-".join(column.names), column.key, partial(self._days, column)
            )
            for column in wanted.values()
            if column.kind in ("time", "timestamp")
        }

        def typed(raw: Raw, number: int) -> pa.RecordBatch:
            found = {"file": pa.repeat(pa.scalar(number, pa.int32()), raw.rows)}
            for name, column in wanted.items():
                if column in times:
                    own = raw.cells(column.names)
                    read = times[column].read(own, raw.style, raw.file)._asdict()
                    parts = {"": read.pop("time")} | (read if column.kind == "time" else {})
                else:
                    parts = _typed(column, raw)
                found |= {f"{name}_{part}" if part else name: parts[part] for part in parts}
            if fingerprints:
                found |= fingerprints.of(raw.values, raw.rows, found.get("time"))
            return pa.record_batch(found)

        yield typed(Raw({}, 0, self.style, ""), 0)
        names = self.columns if fingerprints else [n for c in wanted.values() for n in c.names]
        for number, file in enumerate(self.files):
            yield from prefetched(typed(raw, number) for raw in prefetched(self.raw(file, names)))

    def raw(self, file: File, names: Sequence[str]) -> Iterator["Raw"]:
        asked, style = set(map(folded, names)), self.style
        present = [name for name in file.places if folded(name) in asked] or list(file.places)[:1]
        if file.text and not style.decimal:
            style = style.model_copy(update={"decimal": file.text.decimal_mark()})
        for batch in file.batches(present):
            yield Raw(
                dict(zip(map(folded, present), batch, strict=True)),
                len(batch[0]),
                style,
                self._called(file),
            )

    def _called(self, file: File) -> str:
        return self.shown or f"'{file.path}'"

    def _days(self, column: Column) -> Iterator[pa.Array]:
        for file in self.files:
            days = [pa.array([], pa.string())]
            for raw in self.raw(file, column.names):
                text = cells.texts(pc.unique(raw.cells(column.names)), raw.style.with_decimal_point)
                days.append(pc.unique(days_in(text.drop_null())))
            yield pc.unique(pa.concat_arrays(days))


def parquet_writer(path: Path, schema: pa.Schema) -> pyarrow.parquet.ParquetWriter:
    repeating = [each.name for each in schema if each.type in (pa.string(), pa.float64())]
    options = {"write_statistics": False, "use_dictionary": repeating, "store_schema": False}
    return pyarrow.parquet.ParquetWriter(path, schema, **options)


@dataclass
class Raw:
    """Some rows of one file, as it stores them."""

    columns: dict[str, pa.Array]
    rows: int
    style: FileFormat
    file: str
    """What a message calls it."""
    _values: dict[str, cells.Values] = field(default_factory=dict)

    def values(self, name: str) -> cells.Values:
        """A feature is parsed once, for itself and for the fingerprint."""
        if (name := folded(name)) not in self._values:
            own = self.cells([name])
            local = local_clock(own) if pa.types.is_timestamp(own.type) else own
            self._values[name] = cells.values(local, self.style)
        return self._values[name]

    def cells(self, names: Sequence[str]) -> pa.Array:
        found = [self.columns.get(folded(name)) for name in names]
        found = [pa.nulls(self.rows, pa.string()) if each is None else each for each in found]
        if len(found) == 1:
            return found[0]
        return pc.binary_join_element_wise(*(cells.texts(c, self.style) for c in found), "-")


def _typed(column: Column, raw: Raw) -> dict[str, pa.Array]:
    kind, style, own, [name] = column.kind, raw.style, raw.cells(column.names), column.names
    if kind == "text":
        return {"": cells.texts(own, style)}
    if kind in ("code", "name"):
        return {"": cells.codes(own, style if kind == "code" else None)}
    if kind == "hash":
        return {"": pa.array(cell_hashes(name, raw.values(name)))}
    numbers, words = cells.integers(own, style) if kind == "integer" else raw.values(name)
    if kind == "value":
        return {"": numbers, "word": words}
    if kind == "spelled":
        text = words if own.type == pa.float64() else cells.codes(own, style)
        return {"": numbers, "word": words, "text": text}
    if len(unread := words.filter(pc.and_(numbers.is_null(), words.is_valid()))):
        raise StudyError(
            f"{column.key}: the column '{name}' of {raw.file} holds "
            f"'{str(unread[0])[:40]}', which is not a {'whole ' * (kind == 'integer')}number. "
            "Correct it, or list it under `data.missing`."
        )
    return {"": numbers}
