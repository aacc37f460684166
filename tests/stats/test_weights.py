import numpy as np
import pytest
from scipy.stats import poisson

from ehrdrift.stats.weights import bootstrap_weights

UNITS = np.sort(np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64))


def test_weights_are_poisson_but_for_the_data_itself():
    weights = bootstrap_weights(UNITS, range(501))
    assert (weights[:, 0] == 1).all()
    shares = np.bincount(weights[:, 1:].ravel())[:6] / weights[:, 1:].size
    assert shares == pytest.approx(poisson.pmf(range(6), 1), abs=0.002)


@pytest.mark.parametrize("units", [UNITS[:300], np.arange(300, dtype=np.uint64)])
def test_units_and_replicates_are_uncorrelated(units):
    weights = bootstrap_weights(units, range(1, 301))
    for table in (weights, weights.T):
        correlations = np.corrcoef(table)[np.triu_indices(300, 1)] * np.sqrt(300)
        assert correlations.std() == pytest.approx(1, abs=0.03)
        assert np.abs(correlations).max() < 6


def test_weights_do_not_follow_the_fold_draw():
    weights = bootstrap_weights(UNITS, range(1, 1001))
    fold_sizes = weights.reshape(5, 400, -1).sum(axis=1)
    assert fold_sizes.mean(axis=1) == pytest.approx(400, rel=0.01)
    assert fold_sizes.var(axis=1) == pytest.approx(400, rel=0.2)


def test_weights_do_not_depend_on_chunks_or_on_other_units():
    whole = bootstrap_weights(UNITS, range(50))
    chunks = [bootstrap_weights(UNITS[::-7].copy(), part) for part in (range(13), range(13, 50))]
    assert (np.hstack(chunks) == whole[::-7]).all()
