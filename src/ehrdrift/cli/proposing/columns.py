"""What each column of a table looks like, from its name and a sample of its cells."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.writing import unaccented
from ehrdrift.errors import StudyError
from ehrdrift.patterns import folded
from ehrdrift.sources import cells
from ehrdrift.sources.flat_files import no_rows, open_files
from ehrdrift.sources.reader import Reader
from ehrdrift.sources.spellings import NO, NUMBER_LIKE, YES
from ehrdrift.sources.times import days_in, likely_dates
from ehrdrift.sql import Connection, connect
from ehrdrift.study.data import TableData
from ehrdrift.study.file_formats import FileFormat

SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 20_000_000
MANY = 200  # different values: too many for categories
SENTINELS = (-7, -8, -9, -77, -88, -99, -999, -9999)
PLAIN = FileFormat()


def words_of(name: str) -> str:
    """In lower case and without accents, with `_` between and around the words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unaccented(name)).replace("#", "_no")
    return re.sub(r"[\W_]+", "_", f"_{spaced}_").lower()


@dataclass(eq=False)
class Column:
    name: str
    values: pa.Array
    """Each different recorded value."""
    uses: NDArray[np.int64]
    numbers: NDArray[np.float64]
    """NaN for a value that is none."""
    sentinels: set[int]
    """Codes such as -9, in a column that has no other negative number."""
    middle_year: int = 0
    """Zero unless it holds dates."""

    @property
    def distinct(self) -> int:
        return len(self.values)

    @cached_property
    def filled(self) -> int:
        return int(self.uses.sum())

    @cached_property
    def counts(self) -> dict[str, int]:
        """The commonest value first."""
        pairs = zip(self.values.to_pylist(), self.uses.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    def is_called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    def share(self, pattern: str) -> float:
        """Of its recorded cells, how many are spelled so."""
        return self.share_where(cells.matches(self.values, pattern))

    def share_where(self, chosen: pa.Array | NDArray[np.bool_]) -> float:
        return float(self.uses[np.asarray(chosen)].sum() / max(self.filled, 1))

    def holds_integers(self, low: float, high: float) -> bool:
        return self.is_whole and low <= self.numbers.min() and self.numbers.max() <= high

    @cached_property
    def is_whole(self) -> bool:
        return bool(self.distinct and (self.numbers % 1 == 0).all())

    @cached_property
    def is_numeric(self) -> bool:
        """Most of its cells are numbers, or most of its values are, as beside many `EMPTY`."""
        is_number = ~np.isnan(self.numbers)
        if is_number.sum() > 0.95 * self.distinct or self.share_where(is_number) > 0.9:
            return True
        return self.share(NUMBER_LIKE) > 0.9

    @property
    def is_date(self) -> bool:
        return self.middle_year > 0

    @property
    def is_clock(self) -> bool:
        """A time of day with no date: 14:05, or 1405 in a column that is named like one."""
        if not self.is_numeric:
            rest = days_in(pc.binary_join_element_wise("", self.values, " "))
            are_titres = self.share(r"1:\d+") > 0.9
            return self.share_where(pc.equal(rest, "")) > 0.9 and not are_titres
        if not self.is_called(names.CLOCK):
            return False
        hhmm = self.numbers // 100 if self.share_where(self.numbers > 9999) > 0.5 else self.numbers
        fits = (self.numbers % 1 == 0) & (hhmm >= 0) & (hhmm <= 2400) & (hhmm % 100 < 60)
        return self.share_where(fits) > 0.97 and self.share_where(hhmm >= 600) > 0.25

    @property
    def repeats(self) -> bool:
        """Even a sample of a large table meets some of its stays twice."""
        return self.distinct < 0.99 * self.filled

    @property
    def is_signed(self) -> bool:
        """With too many different negative numbers for all of them to be codes."""
        return bool((self.numbers < 0).sum() > len(SENTINELS))

    @property
    def is_yes_or_no(self) -> bool:
        if self.distinct > MANY:
            return False
        values = set(map(str.lower, self.values.to_pylist()))
        return values <= YES | NO and not (values <= YES or values <= NO)

    @property
    def is_stay(self) -> bool:
        return self.distinct > MANY and self.is_called_stay

    @property
    def is_called_stay(self) -> bool:
        return self.is_called(names.STAY) and not (self.is_called(names.AFTERWARDS) or self.is_date)


class Table(NamedTuple):
    path: str
    style: FileFormat
    columns: list[Column]


def headers(path: str, style: FileFormat) -> list[str]:
    with connect() as db:
        return open_files(db, _undated(path, style))[0].columns


def read_table(path: str, style: FileFormat) -> Table:
    data = _undated(path, style)
    with connect() as db:
        files = open_files(db, data)[0].files
        with suppress(StudyError):  # `check` will ask about a doubtful mark
            if {file.text and file.text.decimal_mark() for file in files} == {","}:
                style = style.model_copy(update={"decimal": ","})
        reader = Reader(db, files, style if style.decimal else style.with_decimal_point)
        if not (parts := list(_sample(reader))):
            raise no_rows(data)
        columns = [_column(name, parts, reader.style) for name in reader.columns]
        _find_dates(db, columns)
        dated = pa.array((column.name for column in columns if column.is_date), pa.string())
        if len(likely_dates(db, dated).drop_null()):  # the other headers are then a patient's too
            raise StudyError(f"'{path}' starts with a record. Add a line that names its columns.")
    return Table(path, style, columns)


def _undated(path: str, style: FileFormat) -> TableData:
    """With no time column yet, the reader requires none."""
    return TableData.model_construct(format="table", path=path, time=(), **dict(style))


def _sample(reader: Reader) -> Iterator[dict[str, pa.ChunkedArray]]:
    """Each file's columns, in rows that are drawn at random from all the files."""
    size = min(SAMPLED_ROWS, SAMPLED_CELLS // len(reader.columns))
    rng, kept, limit, files = np.random.default_rng(0), np.empty(0), 1.0, []
    for file in reader.files:
        batches, draws = [], []
        for raw in reader.raw(file, reader.columns):
            own = rng.random(raw.rows)
            limit = min(limit, np.sort(np.r_[kept, own, np.ones(size + 1)])[size])
            kept = np.r_[kept[kept < limit], own[own < limit]]
            batches.append(pa.table(raw.columns).filter(own < limit))
            draws.append(own[own < limit])
        files += [(pa.concat_tables(batches), np.concatenate(draws))] if batches else []
    for table, own in files:
        if len(rows := table.filter(own < limit)):
            yield dict(zip(rows.column_names, rows.columns, strict=True))


def _column(name: str, parts: Sequence[dict[str, pa.ChunkedArray]], style: FileFormat) -> Column:
    stored = (part[folded(name)] for part in parts if folded(name) in part)
    texts = pa.chunked_array((cells.texts(s.combine_chunks(), style) for s in stored), pa.string())
    values, uses = pc.value_counts(texts.drop_null()).flatten()
    numbers = cells.values(values, PLAIN)[0].to_numpy(zero_copy_only=False)
    negative = numbers < 0
    if negative.any() and np.isin(numbers[negative], SENTINELS).all():
        sentinels, real = set(map(int, numbers[negative])), ~negative
        return Column(name, values.filter(real), uses.to_numpy()[real], numbers[real], sentinels)
    return Column(name, values, uses.to_numpy(), numbers, set())


def _find_dates(db: Connection, columns: Sequence[Column]) -> None:
    """A few values of every column are tried in one query, since each query is slow to start."""
    tried = [
        (column, text)
        for column in columns
        for place in range(column.distinct)[:: column.distinct // 3 + 1]
        if len(text := column.values[place].as_py()) > len("1.2.3")
    ]
    dates = likely_dates(db, pa.array((text for _, text in tried), pa.string())).to_pylist()
    for column in {column for (column, _), date in zip(tried, dates, strict=True) if date}:
        years = pc.year(likely_dates(db, column.values))
        if column.share_where(years.is_valid()) > 0.9:
            each = np.repeat(years.to_numpy(zero_copy_only=False), column.uses)
            column.middle_year = int(np.nanmedian(each))
