from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ehrdrift.features.block import Block
from ehrdrift.features.encoding import fit_sparse
from ehrdrift.features.entries import Column, Encoding

TRAIN, TEST = np.arange(30), np.arange(30, 50)
PATIENT = np.arange(50, dtype=np.uint64) // 3


def block_of(dense, kinds, **encoding):
    rows, columns = np.nonzero(~np.isnan(dense))
    matrix = csr_matrix((dense[rows, columns], (rows, columns)), shape=dense.shape)
    columns = [Column(f"c{i}", "", kind) for i, kind in enumerate(kinds)]
    return Block(columns, matrix, PATIENT, Encoding(**encoding))


def encoded(block, **options):
    return fit_sparse(block, TRAIN, **options).transform(block, TEST).toarray()


def random_counts(rng, columns):
    counts = rng.poisson(0.4, (50, columns)).astype(float)
    return np.where(counts > 0, counts, np.nan)


@given(st.integers(0, 10_000))
def test_values_equal_mean_imputing_then_scaling(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(3, 2, (50, 5)).round()  # rounding makes observed zeros
    values[:, 4] = np.where(np.arange(50) < 30, 7.1, values[:, 4])  # constant while training
    values[rng.random(values.shape) < 0.4] = np.nan
    pipeline = make_pipeline(SimpleImputer(), StandardScaler()).fit(values[TRAIN])
    found = encoded(block_of(values, ["value"] * 5))
    np.testing.assert_allclose(found, pipeline.transform(values[TEST]), atol=1e-5)


def test_only_complete_columns_of_0_and_1_become_sparse_flags():
    values = np.random.default_rng(0).integers(0, 2, (50, 3)).astype(float)
    values[0, 1], values[0, 2] = np.nan, 2
    block = block_of(values, ["value"] * 3)
    found = fit_sparse(block, TRAIN, binary_as_flags=True).transform(block, TEST)
    np.testing.assert_array_equal(found[:, 0].toarray().ravel(), values[TEST, 0])
    assert found[:, 0].nnz == values[TEST, 0].sum()
    np.testing.assert_array_equal(found[:, 1:].toarray(), encoded(block)[:, 1:])


@given(st.integers(0, 10_000))
def test_counts_equal_tf_idf_over_the_training_vocabulary(seed):
    counts = random_counts(np.random.default_rng(seed), 8)
    counts[TRAIN, 3] = np.nan  # first seen later
    seen = np.nan_to_num(counts[:, ~np.isnan(counts[TRAIN]).all(axis=0)])
    expected = TfidfTransformer().fit(seen[TRAIN]).transform(seen[TEST]).toarray()
    np.testing.assert_allclose(encoded(block_of(counts, ["count"] * 8)), expected, atol=1e-6)


def test_flags_and_values_stay_out_of_the_counts_length():
    dense = np.column_stack([np.ones(50), np.arange(50.0), np.full(50, 3.0)])
    found = encoded(block_of(dense, ["flag", "value", "count"]))
    np.testing.assert_allclose(found[:, [0, 2]], 1)


def test_dropping_rare_columns_leaves_the_others_as_they_were():
    counts = random_counts(np.random.default_rng(0), 12)
    block, common = block_of(counts, ["count"] * 12), (~np.isnan(counts[TRAIN])).sum(axis=0) >= 10
    assert 0 < common.sum() < 12
    np.testing.assert_array_equal(encoded(block, fewest_rows=10), encoded(block)[:, common])


def one_hot(values, edges):
    """Each level of each column that the training rows have, then whether it was recorded."""
    recorded = ~np.isnan(values)
    flags = [
        recorded[:, column] & (np.digitize(values[:, column], points) == level)
        for column, points in enumerate(edges)
        for level in range(len(points) + 1)
    ]
    flags = np.column_stack([*flags, recorded])
    return flags[TEST][:, flags[TRAIN].any(axis=0)]


@given(st.integers(0, 10_000))
def test_quintiles_equal_pandas_and_ties_go_up(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, [0.3, 2, 50], (50, 3)).round()
    values[rng.random(values.shape) < 0.3] = np.nan
    edges = pd.DataFrame(values[TRAIN]).quantile([0.2, 0.4, 0.6, 0.8]).round(9).to_numpy().T
    found = encoded(block_of(values, ["value"] * 3, quantiles=5))
    np.testing.assert_array_equal(found, one_hot(values, edges))


def test_cuts_replace_quantiles_and_take_a_value_on_the_cut_up():
    values = np.column_stack([np.tile([0.6, 0.7], 25), np.arange(50) % 10]).astype(np.float32)
    found = encoded(block_of(values, ["value"] * 2, quantiles=2, cuts={0: (0.7,)}))
    np.testing.assert_array_equal(found, one_hot(values, [[0.65], [4.5]]))


def test_cuts_leave_the_other_columns_scaled():
    values = np.column_stack([np.arange(50.0), np.arange(50) % 4])
    found = encoded(block_of(values, ["value"] * 2, cuts={1: (1, 3)}))
    scaled = StandardScaler().fit(values[TRAIN, :1]).transform(values[TEST, :1])
    np.testing.assert_allclose(found, np.hstack([scaled, one_hot(values[:, 1:], [[1, 3]])]), 1e-6)


@given(st.integers(0, 10_000))
def test_pruning_counts_training_patients_not_rows(seed):
    flags = np.sign(random_counts(np.random.default_rng(seed), 20))
    patients = pd.DataFrame(flags[TRAIN]).groupby(PATIENT[TRAIN]).max().count().to_numpy()
    found = encoded(block_of(flags, ["flag"] * 20, min_patients=7))
    np.testing.assert_array_equal(found, np.nan_to_num(flags[TEST][:, patients >= 7]))


@given(st.integers(0, 10_000))
def test_top_codes_keep_all_their_columns_and_break_ties_by_name(seed):
    flags = np.where(np.random.default_rng(seed).random((50, 12)) < 0.15, 1, np.nan)
    flags[0] = 1
    columns = [Column(code, detail, "flag") for code in "abcdef" for detail in "xy"]
    codes = [column.feature for column in columns]
    by_code = pd.DataFrame(flags[TRAIN]).groupby(PATIENT[TRAIN]).max().T.groupby(codes).max()
    top = by_code.count(axis=1).nlargest(2).index
    found = encoded(replace(block_of(flags, ["flag"] * 12, top_codes=2), columns=columns))
    np.testing.assert_array_equal(found, np.nan_to_num(flags[TEST][:, np.isin(codes, top)]))
