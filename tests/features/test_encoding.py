import numpy as np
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
