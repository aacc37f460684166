"""Features from the columns of a table: numbers, categories, and bags of codes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ehrdrift.errors import StudyError, listed
from ehrdrift.features.entries import Column, Entries, column_order
from ehrdrift.features.stacking import stack_rows
from ehrdrift.patterns import folded, matching_columns
from ehrdrift.sources import spellings
from ehrdrift.sources.cells import matches, written
from ehrdrift.sources.table import TableRecords
from ehrdrift.study.groups import Features

CELLS_AT_ONCE = 10_000_000

Found = tuple[list[Column], csr_matrix]
"""Some features, and a row of samples for each."""


def column_features(
    records: TableRecords, group: Features, key: str, taken: Mapping[str, Features], exact: bool
) -> Entries:
    """`taken` holds the columns that this group may not use, under the keys that use them."""
    plain = matching_columns(group.columns, records.columns, f"{key}.columns", group.optional)
    coded = matching_columns(
        group.code_columns, records.columns, f"{key}.code_columns", group.optional
    )
    _check_free(records, plain, coded, key, taken)
    origins = records.db.execute("SELECT origin FROM samples ORDER BY sample").fetchnumpy()[
        "origin"
    ]
    stored = [records.stored("value", name) + part for name in plain for part in ("", "_word")]
    cells = _read(records, stored, origins)
    found = (_plain(name, next(cells), next(cells), key, exact) for name in plain)
    codes = list(_read(records, [records.stored("code", name) for name in coded], origins))
    columns: list[Column] = []

    def parts() -> Iterator[csr_matrix]:
        for own, part in chain(found, [_bag(codes, len(origins), group)]):
            columns.extend(own)
            yield part.astype(np.float64 if exact else np.float32)

    matrix = stack_rows(parts()).T.tocsr()
    if not (columns or group.optional):
        raise StudyError(
            f"{key}: every cell of {listed([*plain, *coded])} is missing. "
            "Check `data.missing`, or name other columns."
        )
    order = column_order(columns)
    if order != sorted(order):
        matrix.indices = np.argsort(order).astype(np.int32)[matrix.indices]
        matrix.has_sorted_indices = False
        matrix.sort_indices()
    return Entries([columns[index] for index in order], matrix)


def _check_free(
    records: TableRecords,
    plain: list[str],
    coded: list[str],
    key: str,
    taken: Mapping[str, Features],
) -> None:
    if both := sorted(set(plain) & set(coded), key=folded):
        raise StudyError(f"{key}: {listed(both)} is in `columns` and `code_columns`. Keep one.")
    for owner, other in taken.items():
        # If a pattern of the other's matches nothing, its own job says so.
        patterns = (*other.columns, *other.code_columns)
        used = matching_columns(patterns, records.columns, owner, optional=True)
        if shared := sorted({*plain, *coded}.intersection(used), key=folded):
            raise StudyError(
                f"{key}: {listed(shared)} is already used by {owner}. Take it out of this group."
            )


def _read(
    records: TableRecords, stored: Sequence[str], origins: NDArray[np.int64]
) -> Iterator[pa.Array]:
    """Each of those columns, in the order of the samples."""
    rows = pa.Array.from_buffers(pa.int64(), len(origins), [None, pa.py_buffer(origins)])
    step = CELLS_AT_ONCE // records.features.metadata.num_rows + 1
    for first in range(0, len(stored), step):
        table = records.features.read(stored[first : first + step], use_threads=False)
        yield from (column.combine_chunks().take(rows) for column in table.columns)


def _plain(name: str, numbers: pa.Array, words: pa.Array, key: str, exact: bool) -> Found:
    """A column of numbers, or else of categories."""
    if len(unread := words.filter(numbers.is_null()).drop_null()):
        as_text = pc.replace_substring_regex(written(numbers), r"\.0$", "")
        text = pc.utf8_lower(pc.coalesce(words, as_text))
        levels = spellings.respelled_levels(pc.unique(text).drop_null().to_pylist())
        if exact or (not levels and _is_numeric(text)):
            counts = Counter(unread.to_pylist())
            examples = sorted(counts, key=lambda word: (-counts[word], word))
            raise spellings.not_numbers(key, name, examples[:5])
        if not levels:
            found, matrix = _counted([text], {}, len(text))
            return [Column(name, level, "flag") for level in found], matrix
        numbers = pa.array(map(float, levels.values())).take(pc.index_in(text, pa.array(levels)))
    samples, values = _filled(numbers)
    matrix = csr_matrix((values, samples, [0, len(samples)]), shape=(1, len(numbers)))
    return ([Column(name, "", "value")], matrix) if len(samples) else ([], matrix[:0])


def _is_numeric(text: pa.Array) -> bool:
    """A column is numeric if numbers fill half its cells, or are most of its distinct values.

    A few whole numbers among many words are a scale, such as 1, 2, 3 and `not assessed`.
    """
    distinct, uses = pc.value_counts(text.drop_null()).flatten()
    is_like, half = matches(distinct, spellings.NUMBER_LIKE), len(distinct) / 2
    has_fractions = matches(distinct, r"-?\d*\.\d+").true_count
    with_unit = matches(distinct, spellings.WITH_UNIT).true_count
    return (
        2 * sum(uses.filter(is_like).to_pylist()) >= len(text) - text.null_count
        or is_like.true_count > max(half, 0 if has_fractions else 5)
        or with_unit > max(half, spellings.MOST_CATEGORIES_WITH_UNITS)
    )


def _bag(codes: list[pa.Array], samples: int, group: Features) -> Found:
    distinct = pc.unique(pa.chunked_array(codes, pa.string())).drop_null().to_pylist()
    found, matrix = _counted(codes, spellings.respelled_codes(distinct), samples)
    if group.occurrences == "presence":
        return [Column(code, "", "flag") for code in found], matrix.minimum(1)
    return [Column(code, "", "count") for code in found], matrix


def _counted(
    columns: list[pa.Array], respelled: Mapping[str, str], samples: int
) -> tuple[list[str], csr_matrix]:
    """The texts in those columns, and how often each sample has each."""
    encoded = pa.chunked_array(columns, pa.string()).combine_chunks().dictionary_encode()
    texts = [respelled.get(text, text) for text in encoded.dictionary.to_pylist()]
    found, places = np.unique(np.array(texts, dtype=object), return_inverse=True)
    cells, indices = _filled(encoded.indices)
    counts = np.ones(len(cells), np.float32), (places[indices], cells % samples)
    return list(found), csr_matrix(counts, shape=(len(found), samples))


def _filled(cells: pa.Array) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Where the cells that are not null lie, and their values. `to_numpy` would import pandas."""
    places = pc.indices_nonzero(cells.is_valid())
    return np.from_dlpack(places).view(np.int64), np.from_dlpack(cells.drop_null())
