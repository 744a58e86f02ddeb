import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from vsexplore.certainty import metrics
from vsexplore.certainty.bounds import RISK, risk_of_attempt, share_limits
from vsexplore.certainty.pairs import find_pairs
from vsexplore.certainty.votes import Votes
from vsexplore.core import Diagnostics, Draws
from vsexplore.core.moves import Moves


def setting(seed, n_draws, radii=(0.2, 0.5), n=120):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 2))
    favourable = points[:, 0] > 0
    moves = Moves.of(find_pairs(points, favourable, radii[-1]), points, favourable, radii)
    models = rng.normal([1, 0], 0.4, size=(n_draws, 2))
    return points, moves, Draws(lambda at: at @ models.T >= 0, Diagnostics(n_draws, n_draws))


def by_brute_force(points, rho, radius):
    refused = points[:, 0] <= 0
    close = np.linalg.norm(points[refused][:, None] - points[~refused], axis=-1) < radius
    pi = np.sort((rho[~refused] - rho[refused][:, None])[close])[::-1]
    return [pi[0], pi[: math.ceil(len(pi) / 20)].mean(), pi.mean()] if len(pi) else [np.nan] * 3


@given(st.integers(0, 1000), st.integers(3, 200), st.integers(1, 3))
def test_metrics_equal_brute_force(seed, n_draws, repeats):
    points, moves, draws = setting(seed, n_draws)
    certainty = metrics.boundary_certainty(moves, Votes.cast(draws, moves.points, repeats), n_draws)
    rho = draws.accepts(points).mean(axis=1)
    expected = [by_brute_force(points, rho, radius) for radius in moves.radii]
    value, lower, upper = np.moveaxis(certainty.table, -1, 0)
    np.testing.assert_allclose(value, expected, atol=1e-12)
    assert not (lower > value).any() and not (value > upper).any()
    assert certainty.worst_table[0, 0] == value[-1, 0]


def test_pairs_streamed_in_many_passes_give_the_same_metrics_and_worst_pairs():
    points, moves, draws = setting(0, 4000, radii=(0.5, 2.0), n=1500)
    assert len(moves) > 3 * metrics._PAIRS_PER_PASS
    certainty = metrics.boundary_certainty(moves, Votes.cast(draws, moves.points), 4000)
    rho = draws.accepts(points).mean(axis=1)
    np.testing.assert_allclose(certainty.table[1, :, 0], by_brute_force(points, rho, 2.0))
    pi = rho[moves.rows[moves.accepted]] - rho[moves.rows[moves.refused]]
    np.testing.assert_allclose(pi[certainty.worst], np.sort(pi)[::-1][: metrics.N_WORST])


def test_a_repeat_is_its_own_run_of_draws():
    points, moves, draws = setting(1, 150)
    second = Votes.cast(draws, moves.points, repeats=3).repeat(1)
    expected = by_brute_force(points, draws.accepts(points)[:, 50:100].mean(axis=1), 0.5)
    np.testing.assert_allclose(
        metrics.boundary_certainty(moves, second, 50).table[1, :, 0], expected
    )


def test_settled_points_are_certain():
    _, moves, draws = setting(2, 70)
    votes = Votes.cast(draws, moves.points, repeats=3)
    votes.settle(np.ones(len(moves.points), bool), moves.favourable)
    assert (metrics.boundary_certainty(moves, votes, 70).table[-1, :, 0] == 1).all()


@pytest.mark.parametrize("hits", [0, 1, 37, 100])
def test_limits_are_clopper_pearson(hits):
    exact = binomtest(hits, 100).proportion_ci(1 - 0.05 / 7, "exact")
    np.testing.assert_allclose(np.ravel(share_limits(np.array([hits / 100]), 100, 7, 0.05)), exact)


def test_bounds_widen_as_the_effective_sample_size_falls():
    _, moves, draws = setting(3, 2000)
    votes = Votes.cast(draws, moves.points)
    full, quarter = (
        metrics.boundary_certainty(moves, votes, ess).table[-1, 0] for ess in (2000, 500)
    )
    assert (quarter[2] - quarter[1]) / (full[2] - full[1]) == pytest.approx(2, rel=0.15)


def test_bounds_cover_the_truth_with_negative_certainties_too():
    points, moves, _ = setting(4, 2)
    population = np.random.default_rng(0).normal(size=(40_000, 2)) + np.array([-0.3, 0])
    truth = by_brute_force(points, (points @ population.T >= 0).mean(axis=1), 0.5)
    misses = 0
    for models in population.reshape(200, 200, 2):
        draws = Draws(lambda at, models=models: at @ models.T >= 0, Diagnostics(200, 200))
        table = metrics.boundary_certainty(moves, Votes.cast(draws, moves.points), 200).table[-1]
        misses += ((table[:, 1] > truth) | (table[:, 2] < truth)).any()
    assert truth[2] < 0
    assert misses <= 10


def test_all_attempts_together_take_no_more_than_the_risk():
    assert 0.99 * RISK < sum(map(risk_of_attempt, range(1, 1000))) <= RISK


def test_agreement_equals_brute_force():
    _, moves, draws = setting(5, 30)
    votes = draws.accepts(moves.points)
    same = (votes[:, :, None] == votes[:, None, :])[:, ~np.eye(30, dtype=bool)].mean(axis=1)
    right = (votes == moves.favourable[:, None]).mean(axis=1)
    near = np.unique([side[: moves.counts[0]] for side in (moves.refused, moves.accepted)])
    expected = [[same[near].mean(), right[near].mean()], [same.mean(), right.mean()]]
    np.testing.assert_allclose(metrics.agreement(moves, Votes.cast(draws, moves.points)), expected)
