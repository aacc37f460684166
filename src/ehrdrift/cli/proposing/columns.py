"""What each column of a table looks like, from its name and a sample of its cells."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from ehrdrift.cli.proposing import names
from ehrdrift.cli.proposing.writing import unaccented
from ehrdrift.cohorts.table_labels import NO, YES
from ehrdrift.sources.cells import ALWAYS_MISSING
from ehrdrift.sources.flat_files import as_written, no_rows, open_cells
from ehrdrift.sql import connect
from ehrdrift.study.data import TableData
from ehrdrift.study.encodings import Encoding

SAMPLED_ROWS = 20_000
MANY = 200  # different values: too many for categories
SENTINELS = ("-7", "-8", "-9", "-77", "-88", "-99", "-999", "-9999")
DATE = (
    r"(\d{4}[-/]\d\d?|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}"
    r"|\d\d[A-Za-z]{3}\d{4}|[A-Za-z]{3,9} \d\d?,? \d{4})([ T,:].*)?"
)
COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"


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
        return self.share(DATE) > 0.9 or self.share(COMPACT_DATE) > 0.99

    @cached_property
    def years(self) -> pd.Series:
        """Its dates counted by year, in order. Years of two digits are not read."""
        years = self.counts.index.str.extract(r"(\d{4})", expand=False).astype(float)
        return self.counts.groupby(years).sum()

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
        return self.share(r"[<>]? ?[-+]?\d*[.,]?\d+([eE][-+]?\d+)?") > 0.9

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
    encoding: Encoding
    columns: list[Column]

    @property
    def has_decimal_commas(self) -> bool:
        """The reader looks only at the first rows. 1,234 settles nothing."""
        numeric = [column for column in self.columns if column.is_numeric]
        commas = any(column.share(r"-?\d+,(\d\d?|\d{4,})") for column in numeric)
        return commas and not any(column.share(r"-?\d*\.\d+") for column in numeric)


def read_table(path: str, encoding: Encoding) -> Table:
    # With no time column yet, the reader requires none.
    data = TableData.model_construct(format="table", path=path, time=(), encoding=encoding)
    with connect() as db, open_cells(db, as_written(data)):
        sample = f"USING SAMPLE reservoir({SAMPLED_ROWS} ROWS) REPEATABLE (0)"
        cells = db.execute(f"FROM cells {sample}").df()
    if cells.empty:
        raise no_rows(data)
    return Table(path, encoding, [_column(name, cells[name]) for name in cells])


def _column(name: str, cells: pd.Series) -> Column:
    counts = cells.astype("str").value_counts()
    plain = counts.index.str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    counts = counts.groupby(plain).sum().drop(list(ALWAYS_MISSING), errors="ignore")
    negative = set(counts.index[counts.index.str.match(r"-\d")])
    sentinels = tuple(negative) if negative <= set(SENTINELS) else ()
    counts = counts.drop(list(sentinels)).sort_values(ascending=False, kind="stable")
    return Column(name, counts, sentinels)
