"""Opens one file of any kind as named columns, which it streams as Arrow arrays."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ehrdrift.errors import StudyError, listed
from ehrdrift.patterns import folded, numbered
from ehrdrift.sources.cells import tidied, written
from ehrdrift.sources.delimited import Delimited
from ehrdrift.sources.sheets import write_sheet
from ehrdrift.sql import Connection, file_literal, literal, scratch_folder
from ehrdrift.study.file_formats import COMPRESSIONS, FileFormat, kind_of

Batches = Callable[[Sequence[int]], Iterator[list[pa.Array]]]
"""Given the places of some columns, yields them a run of rows at a time."""

CELLS_AT_ONCE, MOST_ROWS_AT_ONCE = 2**24, 2**18
DAMAGE = (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class File:
    def __init__(
        self,
        db: Connection,
        path: Path,
        style: FileFormat,
        names: Collection[str] = (),
        headers: list[str] | None = None,
    ) -> None:
        """`names` are some that its header should have. `headers` replace its own."""
        self.path, self.style = path, style
        self.text: Delimited | None = None
        own: list[str] = []
        with self._plain_errors():
            if path.stat().st_size:
                own, self._batches = self._open(db, names)
        self.places = self._named(headers or own)
        """Each column's name, with its place in the file."""

    def batches(self, names: Sequence[str]) -> Iterator[list[pa.Array]]:
        with self._plain_errors():
            for columns in self._batches([self.places[name] for name in names]):
                yield [_plain(column) for column in columns]

    def _open(self, db: Connection, names: Collection[str]) -> tuple[list[str], Batches]:
        folder = scratch_folder(db)
        path, style = _unpacked(self.path, folder), self.style
        kind = kind_of(path)
        if kind == "parquet":
            return _parquet(path)
        if kind == "json":
            return _json_lines(db, path)
        if kind in ("feather", "statistics"):
            table = _feather(path) if kind == "feather" else _statistics(path)
            return table.column_names, lambda places: _in_batches(table.select(places))
        if kind == "sheet":
            write_sheet(path, self.path, style, path := folder / "sheet.csv")
            style = style.model_copy(update={"delimiter": ",", "encoding": "utf-8"})
        elif not kind and _is_no_table(path, style):
            raise StudyError(
                f"data.path: '{self.path}' is not a kind of file that can be read. Export it as "
                "CSV or Parquet, or as Excel, Feather, JSON lines, SAS, SPSS or Stata."
            )
        self.text = Delimited(path, self.path, style, names, folder / "plain.csv")
        return self.text.headers, self.text.batches

    def _named(self, headers: list[str]) -> dict[str, int]:
        """A column that only repeats an earlier one with its header, as after a join, is dropped.

        If they differ, all are numbered, so that none can pass for another.
        """
        tidy = tidied(pa.array(headers, pa.string())).to_pylist()
        names = [header or f"column{place}" for place, header in enumerate(tidy)]
        alike: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            alike.setdefault(folded(name), []).append(place)
        found: dict[int, str] = {}
        for places in alike.values():
            if len(places) > 1 and self._differ(places):
                found |= {p: numbered(names[p], n) for n, p in enumerate(places, start=1)}
            else:
                found[places[0]] = names[places[0]]
        return {found[place]: place for place in sorted(found)}

    def _differ(self, places: list[int]) -> bool:
        with self._plain_errors():
            return any(
                pc.not_equal(written(other), written(first).fill_null("")).true_count
                for first, *others in self._batches(places)
                for other in others
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise StudyError(
                f"data.encoding: '{self.path}' is not {self.style.encoding}: {error}."
            ) from None
        except (*DAMAGE, duckdb.InvalidInputException) as error:
            # What follows may quote a line, which is a patient's record.
            cause = str(error).removeprefix("Invalid Input Error: ").split(": ")[0].split("\n")[0]
            raise StudyError(
                f"data.path: '{self.path}' cannot be read: {cause.rstrip('.')}. Export it again."
            ) from None


def _unpacked(path: Path, folder: Path) -> Path:
    """Arrow streams compressed text itself, except for zip and xz."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            inside = [n for n in archive.namelist() if not n.endswith("/") and "MACOSX" not in n]
            tables = [name for name in inside if kind_of(Path(name))] or inside
            if len(tables) != 1:
                raise StudyError(
                    f"data.path: '{path}' holds {listed(tables) or 'nothing'}, not one table. "
                    "Unzip it, and name the file or folder."
                )
            if archive.getinfo(tables[0]).flag_bits & 1:
                raise StudyError(f"data.path: '{path}' has a password. Unzip it first.")
            return _unpacked(Path(archive.extract(tables[0], folder)), folder)
    if suffix in COMPRESSIONS and (suffix == ".xz" or kind_of(path) != "text"):
        unpack = lzma.open if suffix == ".xz" else pa.input_stream
        with unpack(path) as packed, (folder / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return folder / path.stem
    return path


def _is_no_table(path: Path, style: FileFormat) -> bool:
    """A name such as `part-0` or `visits.out` may still hold delimited text."""
    with path.open(encoding=style.encoding, errors="ignore") as file:
        top = file.read(1000).lstrip("\ufeff")
    return top.startswith(tuple("[{<%")) or not "".join(top.split()).isprintable()


def _rows_at_once(columns: int) -> int:
    return min(MOST_ROWS_AT_ONCE, CELLS_AT_ONCE // (columns + 1) + 1)


def _in_batches(table: pa.Table) -> Iterator[list[pa.Array]]:
    return (batch.columns for batch in table.to_batches(_rows_at_once(table.num_columns)))


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.large_string(), pa.string_view(), pa.null()):
        return column.cast(pa.string())
    if column.type == pa.float16():
        return column.cast(pa.float32())
    if pa.types.is_duration(column.type):  # each file may count in a unit of its own
        return pc.divide(column, pa.scalar(timedelta(seconds=1), column.type))
    is_odd = pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType)
    if is_odd or "binary" in str(column.type):
        return pa.array(map(_text, column.to_pylist()), pa.string())
    return column


def _text(cell: object) -> str | None:
    if isinstance(cell, bytes):  # as Impala and older Hive store any text
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def _parquet(path: Path) -> tuple[list[str], Batches]:
    headers = pyarrow.parquet.read_schema(path).names

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [headers[place] for place in places] if len({*headers}) == len(headers) else None
        # In nanoseconds, Spark's 9999-12-31 would wrap round to 1816.
        options = {"pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
        with pyarrow.parquet.ParquetFile(path, **options) as file:
            size = _rows_at_once(len(places))
            for batch in file.iter_batches(size, columns=names, use_threads=False):
                yield (batch if names else batch.select(places)).columns

    return headers, batches


def _feather(path: Path) -> pa.Table:
    import pyarrow.feather

    return pyarrow.feather.read_table(path, memory_map=True)


def _json_lines(db: Connection, path: Path) -> tuple[list[str], Batches]:
    source = f"{file_literal(path)}, format = 'newline_delimited', records = true"
    headers = db.sql(f"FROM read_json({source}, sample_size = -1, map_inference_threshold = -1)")

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        # As text, because a guess at their types would move zoned times to UTC.
        kinds = ", ".join(f"{literal(headers.columns[place])}: 'VARCHAR'" for place in places)
        with db.cursor() as own:
            rows = own.sql(f"FROM read_json({source}, columns = {{{kinds}}})")
            yield from (b.columns for b in rows.to_arrow_reader(_rows_at_once(len(places))))

    return headers.columns, batches


def _statistics(path: Path) -> pa.Table:
    """A labelled value is read as its label, which is what those programs show and export."""
    import pyreadstat

    read: Any = {
        ".sas7bdat": pyreadstat.read_sas7bdat,
        ".xpt": pyreadstat.read_xport,
        ".dta": pyreadstat.read_dta,
    }.get(path.suffix.lower(), pyreadstat.read_sav)
    if read is pyreadstat.read_xport and path.stat().st_size % 80:  # it records no number of rows
        raise OSError("it ends within one of its records of 80 bytes")
    try:
        frame, about = read(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(error) from None
    frame = pyreadstat.set_value_labels(frame, about, formats_as_category=False)
    for name, kind in about.readstat_variable_types.items():
        if frame[name].dtype == object:
            frame[name] = frame[name].map(str, na_action="ignore")
        elif kind == "float" and frame[name].dtype == float:
            frame[name] = frame[name].astype("float32")
    return pa.Table.from_pandas(frame, preserve_index=False)
