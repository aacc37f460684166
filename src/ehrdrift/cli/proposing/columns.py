"""What each column of a table looks like, from its name and a sample of its cells."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.writing import unaccented
from ehrdrift.errors import StudyError
from ehrdrift.sources import cells
from ehrdrift.sources.flat_files import no_rows, open_files
from ehrdrift.sources.reader import Reader
from ehrdrift.sources.spellings import NO, NUMBER_LIKE, YES
from ehrdrift.sources.times import likely_dates
from ehrdrift.sql import connect
from ehrdrift.study.data import TableData
from ehrdrift.study.file_formats import FileFormat

SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 20_000_000
MANY = 200  # different values: too many for categories
SENTINELS = ("-7", "-8", "-9", "-77", "-88", "-99", "-999", "-9999")
NO_DATE = r".{0,5}|\D*|[-+]?(\d{0,7}|\d{9,}|\d*[.,]\d*)"  # told without the dearer test


def words_of(name: str) -> str:
    """In lower case and without accents, with `_` between and around the words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unaccented(name))
    return re.sub(r"[\W_]+", "_", f"_{spaced}_").lower()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    counts: pd.Series
    """Of each recorded value, the commonest first."""
    sentinels: tuple[str, ...]
    """Codes such as -9, in a column that has no other negative number."""
    years: pd.Series
    """Its dates counted by year, in order."""

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    def is_called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    def share(self, pattern: str) -> float:
        """Of its recorded cells, how many are spelled so."""
        matches = self.counts[self.counts.index.str.fullmatch(pattern)]
        return float(matches.sum() / max(self.counts.sum(), 1))

    def holds_integers(self, low: int, high: int) -> bool:
        numbers = pd.to_numeric(self.counts.index.to_series(), errors="coerce")
        return bool(len(numbers) and (numbers.between(low, high) & (numbers % 1 == 0)).all())

    @cached_property
    def is_date(self) -> bool:
        return bool(self.years.sum() > 0.9 * self.counts.sum())

    @property
    def middle_year(self) -> int:
        later_half = self.years.index[2 * self.years.cumsum() >= self.years.sum()]
        return int(later_half[0]) if len(later_half) else 0

    @property
    def repeats(self) -> bool:
        """Even a sample of a large table meets some of its stays twice."""
        return bool(len(self.counts) < 0.99 * self.counts.sum())

    @property
    def is_signed(self) -> bool:
        """With too many different negative numbers for all of them to be codes."""
        return bool(self.counts.index.str.match(r"-\d").sum() > len(SENTINELS))

    @property
    def has_fractions(self) -> bool:
        return self.share(r"-?\d+") < 1

    @cached_property
    def is_numeric(self) -> bool:
        return self.share(NUMBER_LIKE) > 0.9

    @property
    def is_yes_or_no(self) -> bool:
        values = set(self.counts.index.str.lower())
        return values <= YES | NO and not (values <= YES or values <= NO)

    @property
    def is_identifier(self) -> bool:
        unique = len(self.counts) > max(0.9 * self.counts.sum(), MANY)
        whole = not self.is_numeric or self.share(r"\d+") == 1
        serial = (
            len(self.counts) > max(0.3 * self.counts.sum(), MANY) and self.share(r"\d{6,}") == 1
        )
        return self.is_called(names.ID) or self.is_stay or serial or (unique and whole)

    @property
    def is_stay(self) -> bool:
        named = self.is_called(names.STAY) and not self.is_called(names.AFTERWARDS)
        return named and len(self.counts) > MANY and not self.is_date


class Table(NamedTuple):
    path: str
    style: FileFormat
    columns: list[Column]


def read_table(path: str, style: FileFormat) -> Table:
    # With no time column yet, the reader requires none. Nor may a doubtful decimal mark stop it.
    data = TableData.model_construct(format="table", path=path, time=(), **dict(style))
    with connect() as db:
        reader, _ = open_files(db, data.with_decimal_point)
        if not len(sample := _sample(reader)):
            raise no_rows(data)
        columns = [
            _column(reader, *each) for each in zip(reader.columns, sample.columns, strict=True)
        ]
    with suppress(StudyError):  # `check` will ask about a doubtful mark
        if {file.text and file.text.decimal_mark() for file in reader.files} == {","}:
            style = style.model_copy(update={"decimal": ","})
    return Table(path, style, columns)


def _sample(reader: Reader) -> pa.Table:
    """Rows drawn at random from all the files, as text."""
    size = min(SAMPLED_ROWS, SAMPLED_CELLS // len(reader.columns))
    rng, draws, limit, parts = np.random.default_rng(0), np.empty(0), 1.0, []
    for file in reader.files:
        for raw in reader.raw(file, reader.columns):
            own = rng.random(raw.rows)
            limit = min(limit, np.sort(np.r_[draws, own, np.ones(size + 1)])[size])
            draws, chosen = np.r_[draws, own[own < limit]], pa.array(own < limit)
            texts = [cells.texts(raw.cells([n]).filter(chosen), raw.style) for n in reader.columns]
            parts.append(pa.table(texts, names=reader.columns))
    return pa.concat_tables(parts).filter(draws < limit) if parts else pa.table({})


def _column(reader: Reader, name: str, text: pa.ChunkedArray) -> Column:
    values, uses = pc.value_counts(text.drop_null()).flatten()
    counts = pd.Series(uses.to_numpy(), pd.Index(values.to_pylist(), dtype=str))
    years = counts[:0]
    if 2 * cells.matches(values, NO_DATE).true_count < len(values):
        dates = likely_dates(reader.db, values)
        years = counts.groupby(pc.year(dates).to_numpy(zero_copy_only=False)).sum()
    negative = set(counts.index[counts.index.str.match(r"-\d")])
    sentinels = tuple(negative) if negative <= set(SENTINELS) else ()
    counts = counts.drop(list(sentinels)).sort_index().sort_values(ascending=False, kind="stable")
    return Column(name, counts, sentinels, years)
