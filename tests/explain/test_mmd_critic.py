import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain import mmd_critic
from vsexplore.explain.mmd_critic import MMDCritic


def dense_greedy(X, n_prototypes, n_criticisms, gamma):
    """The paper's two objectives, evaluated whole for every candidate."""
    K = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    density = K.mean(axis=1)
    candidates = sorted(np.unique(X, axis=0, return_index=True)[1])

    def greedy(objective, count):
        chosen = []
        for _ in range(count):
            chosen.append(max(candidates, key=lambda row: objective([*chosen, row])))
            candidates.remove(chosen[-1])
        return chosen

    prototypes = greedy(lambda S: 2 * density[S].mean() - K[np.ix_(S, S)].mean(), n_prototypes)
    witness = np.abs(density - K[:, prototypes].mean(axis=1))
    return prototypes + greedy(
        lambda C: witness[C].sum() + np.linalg.slogdet(K[np.ix_(C, C)])[1], n_criticisms
    )


def table(n=80, dims=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, dims))


@given(
    seed=st.integers(0, 10_000),
    dims=st.integers(2, 6),
    gamma=st.sampled_from([0.2, 1.0]),
    repeats=st.booleans(),
    offset=st.sampled_from([0, 1e6]),
)
def test_equals_dense_greedy(seed, dims, gamma, repeats, offset):
    X = table(50, dims, seed) + offset
    if repeats:
        X = X[np.random.default_rng(seed).integers(50, size=120)]
    assert MMDCritic(12, gamma, n_criticisms=4).select(X).tolist() == dense_greedy(X, 8, 4, gamma)


def test_equals_dense_greedy_across_tiles(device):
    X = table(1100)
    chosen = MMDCritic(9, 0.5, n_criticisms=3).select(X, device=device)
    assert chosen.tolist() == dense_greedy(X, 6, 3, 0.5)


def test_defaults_are_the_median_width_and_a_tenth_criticisms():
    X = table() * 1000
    gamma = 1 / (2 * np.median(pdist(X)) ** 2)
    assert MMDCritic(25).select(X).tolist() == dense_greedy(X, 23, 2, gamma)


@pytest.mark.filterwarnings("error")
def test_a_table_that_is_mostly_one_row_still_gets_a_width():
    X = np.vstack([np.zeros((1000, 3)), table(30)])
    assert MMDCritic(5).select(X)[0] == 0


def test_more_criticisms_than_the_kernel_has_rank():
    chosen = MMDCritic(150, n_criticisms=140).select(table(200, 1))
    assert len(set(chosen)) == 150


def test_a_sample_stands_for_a_table_with_too_many_rows(monkeypatch):
    monkeypatch.setattr(mmd_critic, "MAX_EXACT_ROWS", 500)
    X = table(4000)
    X[3000:] += 10
    chosen = MMDCritic(40, n_criticisms=0).select(X)
    assert len(set(chosen)) == 40
    assert np.mean(chosen >= 3000) == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize(("gamma", "shape"), [(1e-7, "all ones"), (1e5, "the identity")])
def test_a_degenerate_kernel_gets_a_warning(gamma, shape, copies):
    with pytest.warns(VsexploreWarning, match=shape):
        chosen = MMDCritic(10, gamma).select(np.tile(table(), (copies, 1)))
    assert len(set(chosen)) == 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gamma", [None, 0.01, 10.0])
def test_a_usable_kernel_gets_no_warning(gamma):
    assert len(MMDCritic(10, gamma).select(table())) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0}, "gamma must be"),
        ({"n_criticisms": -1}, "n_criticisms must be"),
        ({"n_criticisms": 5}, "leaves no prototype"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(VsexploreError, match=message):
        MMDCritic(5, **options)


def test_a_gamma_that_overflows_is_named():
    with pytest.raises(VsexploreError, match="overflows"):
        MMDCritic(1, 1e300).select([[0.0], [1e9], [2e9]])
