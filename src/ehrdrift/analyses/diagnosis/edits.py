"""Does a change to raw features that did not have it."""

import numpy as np
from scipy.sparse import coo_matrix

from ehrdrift.analyses.diagnosis.changes import Change
from ehrdrift.analyses.diagnosis.excerpt import Excerpt
from ehrdrift.analyses.diagnosis.sample import Sample, is_category
from ehrdrift.cohorts.cohort import Index
from ehrdrift.stats.metric import Floats

CLEAR_Z = 3.0


def scrambled(excerpt: Excerpt, columns: list[int], donors: Excerpt) -> Excerpt:
    """With other patients' cells in these columns."""
    given = donors.matrix[:, columns].tocoo()
    return excerpt.replacing(columns, [(given.row, np.array(columns)[given.col], given.data)])


def changed(
    excerpt: Excerpt, sample: Sample, changes: list[Change], offset: int, seed: int
) -> Excerpt:
    """`offset` is the sample's column at which the block begins."""
    rng, by_column = np.random.default_rng(seed), excerpt.matrix.tocsc()
    # One draw for all the changes, since a failing feed takes a patient's features together.
    luck = rng.random(len(excerpt))
    columns, new = [], []
    for change in changes:
        feature = sample.features[change.signal.feature]
        if all(is_category(sample.columns[column]) for column in feature.columns):
            places = np.array(feature.columns) - offset
            was, now = _category_shares(sample, change)
            row, category = _recategorised(by_column[:, places].tocoo(), luck, was, now, rng)
            columns += places.tolist()
            new.append((row, places[category], np.ones(len(row))))
            continue
        for column in feature.columns:
            before, after = (sample.cells(column, s)[1] for s in (sample.training, change.core))
            if not len(before):
                continue  # the model ignores what it never saw
            own = slice(*by_column.indptr[column - offset : column - offset + 2])
            row, value = by_column.indices[own], by_column.data[own]
            if change.signal.is_share:
                rates = len(before) / sample.training.stop, len(after) / _length(change.core)
                row, value = _at_new_rate(row, value, excerpt.depth, luck, rates, after, rng)
            elif change.kind == "scale":
                value = value * (change.factor if sample.columns[column].kind == "value" else 1)
            elif len(after):
                value = _at_same_rank(value, before, after, rng)
            columns.append(column - offset)
            new.append((row, np.full(len(row), column - offset), value))
    return excerpt.replacing(columns, new)


def _length(span: slice) -> int:
    return span.stop - span.start


def _category_shares(sample: Sample, change: Change) -> tuple[Floats, Floats]:
    """Before and after: of each category, and last of none."""
    shares, variance = [], np.zeros(1)
    for span in (sample.training, change.core):
        categories, rows = sample.features[change.signal.feature].columns, _length(span)
        counts = [len(sample.cells(column, span)[0]) for column in categories]
        shares.append(share := np.array([*counts, rows - sum(counts)]) / rows)
        variance = variance + share * (1 - share) / rows
    before, after = shares
    # Moving rows between categories that differ only by chance would add a cost of its own.
    clear = np.where(np.abs(after - before) > CLEAR_Z * np.sqrt(variance), after, before)
    is_exchange = (clear > before).any() and (clear < before).any()
    return before, clear if change.signal.aspect == "category" and is_exchange else after


def _recategorised(
    flags: coo_matrix, luck: Floats, before: Floats, after: Floats, rng: np.random.Generator
) -> tuple[Index, Index]:
    """Rows and their categories. Only those who leave a shrinking one join a growing one.

    A row has one category, so a merger must not hand the surviving one to other rows.
    """
    none = flags.shape[1]
    category = np.full(len(luck), none)
    category[flags.row] = flags.col
    leaving, gain = luck * before[category] > after[category], np.maximum(after - before, 0)
    if leaving.any():
        category[leaving] = rng.choice(len(gain), leaving.sum(), p=gain / gain.sum())
    return np.flatnonzero(category != none), category[category != none]


def _at_new_rate(
    row: Index,
    value: Floats,
    depth: int,
    luck: Floats,
    rates: tuple[float, float],
    donors: Floats,
    rng: np.random.Generator,
) -> tuple[Index, Floats]:
    before, after = rates
    if after <= before:
        kept = luck[row // depth] < after / before
        return row[kept], value[kept]
    lucky = np.flatnonzero(rng.random(len(luck)) < (after - before) / (1 - before))
    added = np.setdiff1d(lucky, row // depth) * depth + depth - 1
    return np.append(row, added), np.append(value, rng.choice(donors, len(added)))


def _at_same_rank(value: Floats, before: Floats, after: Floats, rng: np.random.Generator) -> Floats:
    """Ties are broken at random, or a 0/1 column could only change for everyone."""
    before = np.sort(before)
    low, high = np.searchsorted(before, value), np.searchsorted(before, value, side="right")
    rank = (low + (high - low) * rng.random(len(value))) / len(before)
    return np.sort(after)[np.minimum(rank * len(after), len(after) - 1).astype(np.intp)]
