import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog

from vsexplore.errors import EmptyVersionSpaceError, VsexploreError, VsexploreWarning
from vsexplore.samplers.linear import billiard, cone
from vsexplore.samplers.linear.cone import sample_cone

pytestmark = pytest.mark.filterwarnings("error::vsexplore.errors.VsexploreWarning")

RARE = 1e-4  # a p-value that a sound sampler all but never falls below


def separable(rows, dims, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, dims))
    return points * np.sign(points @ rng.normal(size=dims))[:, None]


def rotation(dims, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(dims, dims)))[0]


def by_rejection(A, tries=400_000):
    w = np.random.default_rng(1).normal(size=(tries, A.shape[1]))
    w = w[(w @ A.T >= 0).all(1)]
    assert len(w) > 1000
    return w / np.linalg.norm(w, axis=1, keepdims=True)


def assert_alike(ours, reference):
    views = np.c_[np.eye(ours.shape[1]), rotation(ours.shape[1])]
    assert stats.ks_2samp(ours @ views, reference @ views).pvalue.min() > RARE


def square_of_a_coordinate(dims):
    return stats.beta(0.5, (dims - 1) / 2).cdf


def has_interior(A):
    bounds = (None, None)
    return linprog(np.zeros(A.shape[1]), -A, -np.ones(len(A)), bounds=bounds).status == 0


@pytest.mark.parametrize(("rows", "dims"), [(3, 2), (6, 3), (10, 4), (7, 6)])
def test_agrees_with_rejection_sampling(rows, dims, device):
    A = separable(rows, dims)
    assert_alike(sample_cone(A, 10_000, device=device), by_rejection(A))


def test_facets_too_many_for_a_table_of_cosines_give_the_same_draws(monkeypatch):
    monkeypatch.setattr(billiard, "_MOST_COSINES", 0)
    A = separable(10, 4)
    assert_alike(sample_cone(A, 10_000), by_rejection(A))


def test_paths_that_bounce_too_often_leave_the_draws_uniform(monkeypatch):
    monkeypatch.setattr(billiard, "_most_bounces", lambda *_: 5)
    A = separable(10, 4)
    assert_alike(sample_cone(A, 10_000), by_rejection(A))


@pytest.mark.parametrize(("dims", "n_loose"), [(2, 0), (2, 6), (3, 0), (10, 0)])
@pytest.mark.parametrize("width", [1e-6, 1e-10])
def test_angle_in_a_thin_wedge_is_uniform_in_any_orientation(width, dims, n_loose):
    plane = rotation(dims, seed=dims + n_loose)[:2]
    loose = np.c_[np.ones(n_loose), np.linspace(-3, 3, n_loose)]
    A = np.r_[[[0, 1], [np.sin(width), -np.cos(width)]], loose] @ plane
    w = sample_cone(A, 4000)
    x, y = plane @ w.T
    assert stats.kstest(np.arctan2(y, x) / width, "uniform").pvalue > RARE
    if dims > 2:
        assert stats.kstest(x**2 + y**2, stats.beta(1, dims / 2 - 1).cdf).pvalue > RARE


@pytest.mark.parametrize(
    ("n_facets", "dims"),
    [(0, 4), (1, 2), (1, 8), (3, 7), (20, 20), pytest.param(100, 100, marks=pytest.mark.slow)],
)
def test_orthants_fold_the_sphere(n_facets, dims):
    turn = rotation(dims)
    w = sample_cone(turn[:n_facets], 3000) @ turn.T
    assert (w[:, :n_facets] >= 0).all()
    assert stats.kstest(w**2, square_of_a_coordinate(dims)).pvalue.min() > RARE / dims
    assert (abs((w[:, n_facets:] > 0).mean(0) - 0.5) < 0.04).all()


def test_repeated_zero_and_rescaled_rows_change_nothing():
    A = separable(5, 3)
    padded = np.r_[np.zeros((2, 3)), np.repeat(A[:1], 3000, 0), A * 1e-200, A * 1e200]
    assert_alike(sample_cone(padded, 5000), by_rejection(A))


def test_one_dimension():
    assert (sample_cone([[-2.0], [-1.0], [0.0]], 50) == -1).all()
    for A in (np.empty((0, 1)), [[0.0]]):
        w = sample_cone(A, 2000)
        assert set(w.flat) == {-1, 1}
        assert abs(w.mean()) < 0.09


@pytest.mark.parametrize("scale", [[1e5, 1, 1], [1e-5, 1, 1], [1, 300, 1e5]])
def test_columns_scaled_far_apart_agree_with_rejection_sampling(scale):
    A = np.array([[1, 0.2, 0.1], [1, -0.5, 0.3], [0.3, 1, 1]]) * scale
    assert_alike(sample_cone(A, 5000), by_rejection(A))


def test_scaled_columns_that_make_the_cone_a_needle():
    # So near the pole the sphere is flat: the other coordinates are uniform in a box.
    A = np.array([[1, 0, 1], [-1, 0, 1], [0, 1, 1], [0, -1, 1]]) * [1e5, 1e3, 1]
    w = sample_cone(A, 5000)
    assert stats.kstest(w[:, :2] * [1e5, 1e3], stats.uniform(-1, 2).cdf).pvalue.min() > RARE


def test_a_circular_cone_of_120_000_planes():
    angle = np.linspace(0, 2 * np.pi, 120_000, endpoint=False)
    w = sample_cone(np.c_[np.cos(angle), np.sin(angle), np.full_like(angle, 0.75)], 500)
    assert w[:, 2].min() >= 0.8 - 1e-9
    assert stats.kstest(w[:, 2], stats.uniform(0.8, 0.2).cdf).pvalue > RARE  # Archimedes


def test_every_one_of_many_constraints_holds():
    A = separable(120_000, 8)
    assert min((A @ part.T).min() for part in np.split(sample_cone(A, 500), 10)) >= 0


@given(st.integers(1, 14), st.integers(1, 5), st.integers(1, 40), st.integers(0, 10**6))
def test_draws_fit_or_an_irreducible_conflict_is_named(rows, dims, n, seed):
    A = np.random.default_rng(seed).integers(-2, 3, size=(rows, dims)).astype(float)
    binding = A[A.any(1)]
    if len(binding) == 0 or has_interior(binding):
        w = sample_cone(A, n, seed)
        assert w.shape == (n, dims)
        np.testing.assert_allclose(np.linalg.norm(w, axis=1), 1)
        assert (w @ A.T >= 0).all()
        return
    with pytest.raises(EmptyVersionSpaceError) as caught:
        sample_cone(A, n, seed)
    conflict = A[caught.value.rows]
    assert not has_interior(conflict)
    assert all(has_interior(np.delete(conflict, row, 0)) for row in range(len(conflict)))


def test_a_flat_cone_names_its_two_rows():
    A = separable(40, 6)
    on_boundary = np.cross([1, 2, 3], [0.3, 0.1, 0.7])
    flat = np.r_[np.zeros((1, 3)), [[1, 2, 3], on_boundary, -0.3 * on_boundary]]
    with pytest.raises(EmptyVersionSpaceError, match="rows 2, 3 of A"):
        sample_cone(flat, 5)
    with pytest.raises(EmptyVersionSpaceError) as caught:
        sample_cone(np.r_[A, -A[7:8]], 5)
    assert 40 in caught.value.rows


def test_one_wrong_label_among_many_is_named():
    A = separable(20_000, 5)
    A[12_345] = -A[:50].mean(0)
    with pytest.raises(EmptyVersionSpaceError) as caught:
        sample_cone(A, 5)
    assert 12_345 in caught.value.rows
    assert len(caught.value.rows) <= 6


def test_warns_when_the_chains_do_not_mix(monkeypatch):
    monkeypatch.setattr(cone, "_SPACING", 1e-3)
    with pytest.warns(VsexploreWarning, match="did not mix"):
        sample_cone(np.eye(5), 500)


def test_the_seed_alone_decides_the_draws():
    A = separable(50, 5)
    first = sample_cone(A, 100, seed=3)
    threads = torch.get_num_threads()
    torch.set_num_threads(threads + 1)
    try:
        again = sample_cone(A, 100, seed=3)
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, sample_cone(A, 100, seed=4))


@pytest.mark.parametrize(
    ("A", "n", "seed", "cause"),
    [
        ([1, 2], 5, 0, "shaped"),
        ([[1, np.nan]], 5, 0, "missing"),
        ([["a"]], 5, 0, "numbers only"),
        ([[1]], 0, 0, "n must"),
        ([[1]], 5, 1.5, "seed must"),
    ],
)
def test_bad_input(A, n, seed, cause):
    with pytest.raises(VsexploreError, match=cause):
        sample_cone(A, n, seed)


@pytest.mark.slow
@pytest.mark.parametrize("n", [20, 2000])
def test_rows_are_independent_enough_for_a_ks_test(n):
    law = square_of_a_coordinate(5)
    draws = (sample_cone(np.eye(5)[:4], n, seed) for seed in range(200))
    p_values = [stats.kstest(w[:, 0] ** 2, law).pvalue for w in draws]
    assert stats.kstest(p_values, "uniform").pvalue > RARE


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "dims"), [(2, 2), (6, 3), (7, 6)])
def test_no_bias_shows_in_a_large_sample(rows, dims):
    A = separable(rows, dims)
    assert_alike(sample_cone(A, 300_000), by_rejection(A, 6_000_000))


@pytest.mark.slow
def test_short_runs_in_a_half_disc_are_unbiased():
    # Mirrors conserve angular momentum here, so any flaw in the diffuse bounces shows.
    w = np.concatenate([sample_cone([[0, 1]], 3000, seed) for seed in range(100)])
    assert stats.kstest(w[:, 0] ** 2, square_of_a_coordinate(2)).pvalue > RARE
