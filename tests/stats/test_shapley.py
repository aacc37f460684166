from itertools import permutations

import numpy as np
import pytest

from ehrdrift.stats.shapley import scaled, shapley_values


@pytest.mark.parametrize("players", range(1, 7))
def test_values_are_the_mean_gain_over_all_orders(players):
    worth = np.random.default_rng(players).normal(size=(2**players, 3))
    orders, gains = list(permutations(range(players))), np.zeros((players, 3))
    for order in orders:
        coalition = 0
        for player in order:
            gains[player] += worth[coalition | 1 << player] - worth[coalition]
            coalition |= 1 << player
    assert shapley_values(worth) == pytest.approx(gains / len(orders))


def test_twins_share_alike_a_dummy_gets_nothing_and_the_values_sum_to_the_gain():
    worth = np.array([0.5 + 0.2 * bool(c & 0b0011) + 0.05 * bool(c & 0b1000) for c in range(16)])
    assert shapley_values(worth) == pytest.approx([0.1, 0.1, 0, 0.05])


def test_a_missing_coalition_is_refused():
    with pytest.raises(ValueError, match="coalitions"):
        shapley_values(np.zeros(7))


def test_scaled_values_keep_their_sign():
    assert scaled(np.array([3.0, -1.0])) == pytest.approx([0.75, -0.25])
