"""Fingerprints of all that a row's file holds, which depend on no spelling, type or order."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.util import hash_array

from ehrdrift.patterns import folded
from ehrdrift.sources import cells
from ehrdrift.sources.copies import PARTS
from ehrdrift.sources.spellings import NO, YES
from ehrdrift.sources.times import OFFSET

ROW_NUMBERS = ("column0", "unnamed: 0", "__index_level_0__")
"""What the unnamed index of pandas or R is read as. Each export counts its rows anew."""

Hashes = NDArray[np.uint64]


class Fingerprints:
    def __init__(self, columns: Sequence[str], times: Sequence[str]) -> None:
        """`times` are the columns that date a row. Once read as a `time`, that is used."""
        self.times = list(map(folded, times))
        others = sorted(set(map(folded, columns)).difference(self.times, ROW_NUMBERS))
        self.halves = others[: len(others) // 2], others[len(others) // 2 :]

    def of(
        self, values: Callable[[str], cells.Values], rows: int, time: pa.Array | None
    ) -> dict[str, pa.Array]:
        def total(names: Sequence[str]) -> Hashes:
            return sum((cell_hashes(name, values(name)) for name in names), np.zeros(rows, "u8"))

        dating = total(self.times) if time is None else time.cast(pa.int64())
        return dict(zip(PARTS, map(pa.array, (dating, *map(total, self.halves))), strict=True))


def cell_hashes(name: str, values: cells.Values) -> Hashes:
    """The same for a value in any spelling or storage type, and 0 where it is missing."""
    numbers, words = values
    floats = numbers.to_numpy(zero_copy_only=False) + 0.0  # which makes -0.0 into 0.0
    bits, is_filled = floats.view(np.uint64), ~np.isnan(floats)
    if words.null_count < len(words):
        distinct, is_word = pc.dictionary_encode(words.drop_null()), np.array(words.is_valid())
        bits[is_word] = _word_hashes(distinct.dictionary)[distinct.indices.to_numpy()]
        is_filled |= is_word
    salt = np.frombuffer(hashlib.sha256(folded(name).encode()).digest(), "<u8")[0]
    return hash_array(bits + salt) * is_filled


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
