"""Choosing among ways, and the bounds, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtri
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

from vsexplore._kernels.tiers import N_TIERS, TIER_WIDTH
from vsexplore.game.bound import Contest
from vsexplore.game.knowledge import INFORMED, READER, Way
from vsexplore.game.lies import Lie
from vsexplore.game.payoffs import Payoffs, Played, cautions_from


def played(kind, score, won, kappa=0.3):
    lie = Lie("somehow", None, None, np.ones(len(won), dtype=bool))
    return Played.of(Way(kind, "a rule", lie, np.asarray(score, float)), won, cautions_from(kappa))


def reader(n, n_tries, n_wins, kappa=0.3):
    return played(READER, np.arange(n) < n_tries, np.arange(n) < n_wins, kappa)


def contest(without, opened, kappa=0.3):
    ways = [*without, *opened]
    audiences = [range(len(without), len(ways))]
    return Contest(ways, len(without), audiences, cautions_from(kappa), len(ways[0].won))


def added(game):
    with_it, without = game.worst(game.audiences)
    return with_it.wins - without.wins


@pytest.mark.parametrize(("n", "n_wins"), [(8, 0), (100, 0), (100, 7), (2000, 40)])
def test_a_plain_count_gets_the_limits_of_clopper_and_pearson(n, n_wins):
    game, rng = contest([], [reader(n, n_wins, n_wins)]), np.random.default_rng(0)
    lower, upper = np.mean([game.bounds(0.05, rng) for _ in range(20)], axis=0)[:, 0]
    assert upper == pytest.approx(1000 * beta.ppf(0.95, n_wins + 1, n - n_wins), rel=0.06)
    # The unseen player is taken off the count, so this one is a little lower.
    exact = 1000 * beta.ppf(0.05, n_wins, n - n_wins + 1) if n_wins else 0
    assert exact - 2000 / n <= lower <= exact * 1.05


def test_each_kind_plays_the_way_that_pays_best_and_not_the_one_that_wins_most():
    reckless, sharp = reader(1000, 500, 160), reader(1000, 50, 45)
    assert added(contest([], [reckless])) == pytest.approx(160)
    assert added(contest([], [reckless, sharp])) == pytest.approx(45)


def test_a_decoy_earns_nothing():
    assert added(contest([reader(1000, 100, 95)], [reader(1000, 100, 0)])) == 0


def test_the_more_cautious_count_where_everyone_lied_anyway():
    game = contest([reader(1000, 1000, 350)], [reader(1000, 350, 350)])
    with_it, without = game.worst(game.audiences)
    assert (with_it.kappa, with_it.wins, without.wins) == (0.4, pytest.approx(350), 0)


def test_a_way_that_only_just_fails_to_pay_counts_in_the_bound():
    near, far = (contest([], [reader(1000, 200, n_wins)]) for n_wins in (58, 25))
    assert added(near) == added(far) == 0
    assert near.bounds(0.05, np.random.default_rng(0))[1][0] > 60
    assert far.bounds(0.05, np.random.default_rng(0))[1][0] < 5


def test_the_bound_is_paired():
    same = reader(1000, 300, 280)
    assert contest([same], [same]).bounds(0.05, np.random.default_rng(0))[1][0] < 5


@pytest.mark.parametrize("slope", [1, 3, 30])
def test_the_informed_try_where_their_true_chance_exceeds_their_caution(slope):
    n = 100_000
    score = ndtri((np.arange(n) + 0.5) / n)
    chance = expit(slope * (score - 1))
    game = contest([], [played(INFORMED, score, np.random.default_rng(0).random(n) < chance)])
    for choice in game.choices(game.audiences[0]):
        tries = (chance > choice.kappa) * (choice.kind == INFORMED)
        assert choice.tries == pytest.approx(1000 * tries.mean(), abs=8)
        assert choice.wins == pytest.approx(1000 * (chance * tries).mean(), abs=8)
        assert 1000 * game.tried(choice).mean() == pytest.approx(choice.tries, abs=0.01)


@given(st.integers(0, 10_000), st.floats(0, 1), st.integers(1, 9))
def test_a_stricter_kappa_never_finds_less(seed, stricter, tenths):
    def leak(kappa):
        rng, ways = np.random.default_rng(seed), []
        for kind in (READER, INFORMED) * 2:
            score = rng.random(300)
            ways.append(played(kind, score, rng.random(300) < score ** rng.uniform(0.3, 6), kappa))
        return added(contest(ways[:2], ways[2:], kappa))

    assert leak(stricter * tenths / 10) >= leak(tenths / 10) - 1e-3


@pytest.mark.parametrize(("n_players", "slope"), [(60, 1), (500, 0.3), (3000, 4)])
def test_under_any_weights_the_informed_go_by_scikit_learns_curve(n_players, slope):
    rng, cautions = np.random.default_rng(n_players), cautions_from(0.3)
    score = rng.normal(size=n_players)
    way = played(INFORMED, score, rng.random(n_players) < expit(slope * score))
    weights = rng.standard_exponential((n_players, 40), dtype=np.float32)
    tries, wins = Payoffs([way], cautions, n_players).counts(weights)[:, 0]
    scores = (way.tiers[:, None] + 0.5 - N_TIERS / 2) * TIER_WIDTH
    for draw, own in enumerate(weights.T):
        fit = LogisticRegression(C=1000, fit_intercept=False, tol=1e-10)
        level, rise = fit.fit(np.c_[np.ones(n_players), scores], way.won, own).coef_[0]
        crossing = (logit(cautions) - level) / min(rise, -1e-6) / TIER_WIDTH + N_TIERS / 2
        tried = own[:, None] * (crossing - way.tiers[:, None]).clip(0, 1)
        np.testing.assert_allclose(tries[:, draw], tried.sum(axis=0), atol=n_players / 2000)
        np.testing.assert_allclose(wins[:, draw], way.won @ tried, atol=n_players / 2000)
