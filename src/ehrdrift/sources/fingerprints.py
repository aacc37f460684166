"""Fingerprints of all that a row's file holds, which depend on no spelling, type or order."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.util import hash_array

from ehrdrift.patterns import folded
from ehrdrift.sources import cells
from ehrdrift.sources.copies import PARTS
from ehrdrift.sources.spellings import NO, YES
from ehrdrift.sources.times import OFFSET, local_clock
from ehrdrift.study.file_formats import FileFormat

Hashes = NDArray[np.uint64]


class Fingerprints:
    def __init__(self, columns: Sequence[str], times: Sequence[str]) -> None:
        """`times` are the columns that date a row. Where they are read as `time`, that is used."""
        self.times = list(map(folded, times))
        others = sorted(set(map(folded, columns)).difference(self.times))
        self.halves = others[: len(others) // 2], others[len(others) // 2 :]

    def of(
        self, raw: Mapping[str, pa.Array], style: FileFormat, typed: Mapping[str, pa.Array]
    ) -> dict[str, pa.Array]:
        dating, *halves = (
            [(name, raw[name]) for name in part if name in raw]
            for part in (self.times, *self.halves)
        )
        if "time" in typed:
            dating = [("time", typed["time"].cast(pa.int64()).cast(pa.float64(), safe=False))]
        zeros = np.zeros(len(typed["file"]), np.uint64)
        sums = (
            reduce(np.add, (cell_hashes(*column, style) for column in part), zeros)
            for part in (dating, *halves)
        )
        return dict(zip(PARTS, map(pa.array, sums), strict=True))


def cell_hashes(name: str, column: pa.Array, style: FileFormat) -> Hashes:
    """The same for a value in any spelling or storage type, and 0 where it is missing."""
    if pa.types.is_timestamp(column.type):
        column = local_clock(column)
    numbers, words = cells.values(column, style)
    hashes = pc.add(numbers, 0.0).fill_null(0).to_numpy().view(np.uint64)  # -0.0 becomes 0.0
    if words.null_count < len(words):
        distinct = pc.dictionary_encode(words)
        of_words = pa.array(_word_hashes(distinct.dictionary)).take(distinct.indices)
        hashes = pc.coalesce(of_words, pa.array(hashes)).to_numpy()
    [salt] = hash_array(np.array([folded(name)], dtype=object), categorize=False)
    is_filled = pc.or_(numbers.is_valid(), words.is_valid()).to_numpy(zero_copy_only=False)
    return hash_array(hash_array(hashes) + salt) * is_filled


def _word_hashes(words: pa.Array) -> Hashes:
    def digits(times: pa.Array) -> pa.Array:
        local = pc.replace_substring_regex(times, rf"(:[\d.]+) ?({OFFSET})$", r"\1")
        return pc.ascii_rtrim(pc.replace_substring_regex(local, r"\D", ""), "0")

    words = cells.rewritten(words, cells.matches(words, r"\d{4}-\d\d-\d\d([ T].*)?"), digits)
    words = pc.utf8_lower(words)
    hashes = hash_array(words.to_numpy(zero_copy_only=False), categorize=False)
    for number, spellings in enumerate((NO, YES)):
        said = cells.among(words, spellings).to_numpy(zero_copy_only=False)
        hashes[said] = np.float64(number).view(np.uint64)
    return hashes
