from itertools import combinations, permutations

import numpy as np
import pytest

from ehrdrift.stats.estimates import Estimates
from ehrdrift.stats.shapley import (
    blamed,
    carries,
    interaction_values,
    scaled,
    shapley_values,
    values_apart,
)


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


@pytest.mark.parametrize("players", range(2, 6))
def test_interactions_share_out_each_dividend_among_its_pairs(players):
    """Grabisch and Roubens: a set's dividend counts for 1 / (size - 1) in each pair inside it."""
    sets = range(2**players)
    dividend = np.random.default_rng(players).normal(size=len(sets))
    worth = np.array([sum(dividend[s] for s in sets if s & c == s) for c in sets])
    pairs = list(combinations(range(players), 2))

    def shared_out(inside, outside, less):
        own = (s for s in sets if s & inside == inside and not s & outside)
        return sum(dividend[s] / (s.bit_count() - less) for s in own)

    together = [shared_out(1 << i | 1 << j, 0, 1) for i, j in pairs]
    assert interaction_values(worth) == pytest.approx(together)
    apart = [[shared_out(1 << i, 1 << j, 0), shared_out(1 << j, 1 << i, 0)] for i, j in pairs]
    assert values_apart(worth).transpose() == pytest.approx(np.array(apart))


def test_a_borderline_flag_does_not_survive_many_games():
    def games(means):
        noise = np.random.default_rng(len(means)).normal(size=(20, len(means), 1, 2001))
        noise[..., 0] = 0
        return Estimates.from_refits(np.array(means)[:, None, None] + noise, 1000)

    borderline = games([2.6, -50])
    assert carries(borderline[0]).tolist() == [True, False]
    assert not carries(borderline).any()
    useful = borderline.derive(np.ones_like(borderline.values))
    assert blamed(useful[0], borderline[0]).tolist() == [True, False]
    assert not blamed(useful, borderline).any()
