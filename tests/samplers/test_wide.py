import numpy as np
import pytest
import torch
from scipy import stats
from threadpoolctl import threadpool_limits

from vsexplore.core import Balls, Evidence, Problem
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.models.classes import LinearClass
from vsexplore.samplers.linear import cone, wide
from vsexplore.samplers.linear.cone import draw_directions, sample_cone
from vsexplore.samplers.linear.constraints import Cone
from vsexplore.samplers.linear.polytope import Polytope

pytestmark = pytest.mark.filterwarnings("error::vsexplore.errors.VsexploreWarning")

RARE = 1e-4  # a p-value that a sound sampler all but never falls below
DIMS = 48
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(DIMS, DIMS)))[0]


class HandedOver(Exception):
    pass


@pytest.fixture
def no_billiard(monkeypatch):
    def refuse(*_):
        raise HandedOver

    monkeypatch.setattr(cone, "_run_billiard", refuse)


def separable(rows, dims):
    points = np.random.default_rng(0).normal(size=(rows, dims))
    return points * np.sign(points.sum(1, keepdims=True))


def by_rejection(A, tries=60_000):
    w = np.random.default_rng(1).normal(size=(tries, A.shape[1]))
    w = w[(w @ A.T >= 0).all(1)]
    assert len(w) > 1000
    return w / np.linalg.norm(w, axis=1, keepdims=True)


def assert_alike(ours, reference, A):
    views = np.r_[A, np.eye(A.shape[1])].T
    assert stats.ks_2samp(ours @ views, reference @ views).pvalue.min() > RARE / views.shape[1]


CONES = {
    "few walls": separable(5, DIMS),
    "more walls than dimensions": np.random.default_rng(0).normal(size=(90, DIMS)) / 16 + TURN[0],
    "walls that span three dimensions": separable(9, 3) @ TURN[:3],
}


@pytest.mark.parametrize("A", CONES.values(), ids=CONES)
def test_agrees_with_rejection_sampling(A, no_billiard):
    w = sample_cone(A, 4000)
    assert (w @ A.T >= 0).all()
    assert_alike(w, by_rejection(A), A)


def test_repeated_and_rescaled_walls_change_nothing(no_billiard):
    A = CONES["few walls"]
    padded = np.r_[np.repeat(A, 200, 0), 3 * A, 1e-200 * A, A[:1] + A[1:2]]
    assert_alike(sample_cone(padded, 4000), by_rejection(A), A)


def test_ordered_coordinates_are_order_statistics(no_billiard):
    # One direction in 48! is in this cone, far beyond rejection.
    w = sample_cone(np.diff(np.eye(DIMS), axis=0), 2000)
    normal = np.sort(np.random.default_rng(1).normal(size=(8000, DIMS)))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    assert_alike(w, normal, np.diff(np.eye(DIMS), axis=0))


def wedge(width):
    return np.array([[0, 1], [np.sin(width), -np.cos(width)]]) @ TURN[:2]


@pytest.mark.parametrize("width", [1e-4, 1e-12])
def test_a_wedge_too_thin_to_cross_is_left_to_the_billiard_walk(width, no_billiard):
    with pytest.raises(HandedOver):
        sample_cone(wedge(width), 10)


def test_the_angle_in_a_thin_wedge_is_uniform():
    x, y = TURN[:2] @ sample_cone(wedge(1e-8), 1000).T
    assert stats.kstest(np.arctan2(y, x) / 1e-8, "uniform").pvalue > RARE


def test_chains_that_do_not_mix_are_left_to_the_billiard_walk(no_billiard, monkeypatch):
    monkeypatch.setattr(wide, "MIXED_TURNS", (0.05,))
    with pytest.raises(HandedOver):
        sample_cone(CONES["few walls"], 10)


def test_a_conflict_names_its_rows():
    A = separable(30, DIMS)
    with pytest.raises(EmptyVersionSpaceError) as caught:
        sample_cone(np.r_[A, -A[3:4] - A[7:8]], 5)
    assert caught.value.rows == [3, 7, 30]


def test_narrow_cones_and_balls_keep_the_billiard_walk(no_billiard):
    for shape in [(30, 12), (1000, DIMS)]:
        with pytest.raises(HandedOver):
            sample_cone(separable(*shape), 10)
    points, accepted = TURN[:2], np.ones(2, bool)
    balls = Balls(points, np.full(2, 0.1), accepted, np.ones(points.shape, bool))
    problem = Problem(Evidence(points, accepted, balls=balls), LinearClass(), np.empty((0, 2, 48)))
    with pytest.raises(HandedOver):
        Polytope().sample(problem, 0)


def test_a_column_of_many_categories(no_billiard):
    # Given the bias b, a published category's weight only has to exceed -b.
    points, accepted = np.eye(60), np.ones(20, bool)
    problem = Problem(Evidence(points[:20], accepted), LinearClass(), np.empty((0, 2, 60)))
    draws = Polytope().sample(problem, 0)
    rho = draws.accepts(points).mean(1)
    assert (rho[:20] == 1).all()
    np.testing.assert_allclose(rho[20:], 21 / 22, atol=0.015)  # Laplace's rule of succession
    assert sum(draws.chains) == draws.diagnostics.n_draws == 4000
    assert 2400 < draws.diagnostics.ess <= 4000


def test_the_seed_alone_decides_the_draws():
    A = separable(200, 150)
    with threadpool_limits(1):
        first = sample_cone(A, 50, seed=3)
    with threadpool_limits(2):
        np.testing.assert_array_equal(first, sample_cone(A, 50, seed=3))
    assert not np.array_equal(first, sample_cone(A, 50, seed=4))


@pytest.mark.slow
def test_agrees_with_the_billiard_walk_on_many_walls(monkeypatch):
    A = separable(300, 60)
    ours = sample_cone(A, 20_000)
    monkeypatch.setattr(wide, "_LEAST_DIMS", 61)
    assert_alike(ours, sample_cone(A, 20_000), A)


@pytest.mark.slow
def test_ess_is_not_overstated_for_split_pairs(no_billiard):
    A = separable(150, 60)
    ends = np.random.default_rng(1).normal(size=(60, 200))
    ends -= ends.mean(0)  # near the boundary of the model that labelled the rows
    shares, sizes = [], []
    for seed in range(150):
        w, diagnostics, _ = draw_directions(Cone.polyhedral(torch.from_numpy(A)), 2000, seed)
        votes = w.numpy() @ ends >= 0
        shares.append((votes[:, ::2] & ~votes[:, 1::2]).mean(0))
        sizes.append(diagnostics.ess)
    share = np.mean(shares, 0)
    ratios = np.var(shares, 0, ddof=1) / (share * (1 - share) / np.mean(sizes))
    assert ratios.mean() < 1
    assert ratios.max() < stats.chi2(149).isf(RARE) / 149
