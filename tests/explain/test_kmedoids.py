import itertools
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from vsexplore.errors import VsexploreError
from vsexplore.explain import medoid_search
from vsexplore.explain.base import WeightedRows
from vsexplore.explain.distances import TiledDistances
from vsexplore.explain.kmedoids import KMedoids


def cost(X, medoids):
    return cdist(X, X[list(medoids)]).min(axis=1).mean()


def blobs(centres, size, seed=0):
    centres = np.repeat(centres, size, axis=0)
    return centres + np.random.default_rng(seed).normal(size=centres.shape)


@given(seed=st.integers(0, 10_000))
def test_one_medoid_is_exact(seed):
    rng = np.random.default_rng(seed)
    X = rng.exponential(size=(60, 3))[rng.integers(60, size=200)]
    assert cost(X, KMedoids(1).select(X)) == pytest.approx(cdist(X, X).mean(axis=1).min())


def test_near_the_optimum_of_exhaustive_search():
    excess = []
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(16, 2))
        best = min(cost(X, rows) for rows in itertools.combinations(range(16), 3))
        excess.append(cost(X, KMedoids(3).select(X, seed)) / best - 1)
    assert np.median(excess) < 1e-9
    assert np.mean(excess) < 0.02


def test_repeated_rows_act_as_weights():
    X = np.array([[0.0], [1.0], [2.0], [3.0], *[[10.0]] * 5])
    assert KMedoids(1).select(X).tolist() == [4]
    assert KMedoids(1).select(X[:5]).tolist() == [2]


@pytest.mark.parametrize("size", [20, 1000])
def test_finds_the_medoid_of_each_blob(size, device):
    X = blobs(40.0 * np.array(list(itertools.product(range(3), range(4)))), size)
    medoids = KMedoids(12).select(X, device=device)
    best = np.mean([cdist(blob, blob).mean(axis=1).min() for blob in np.split(X, 12)])
    assert (medoids // size).tolist() == list(range(12))
    assert cost(X, medoids) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("sizes", [(1000, 1000), (1960, 40), (9000, 100)])
def test_clusters_a_million_apart_are_solved_as_well_as_near_ones(sizes):
    near, far = (blobs([[0.0, 0.0], [gap, gap]], sizes) for gap in (50, 1e6))
    assert cost(far, KMedoids(40).select(far)) < 1.03 * cost(near, KMedoids(40).select(near))


def test_a_lone_far_row_of_a_large_table_gets_a_medoid():
    X = blobs([[0.0, 0.0], [1e5, 0.0]], (30_000, 1))
    assert KMedoids(5).select(X)[-1] == 30_000


@given(seed=st.integers(0, 10_000), k=st.integers(2, 40))
def test_swaps_are_priced_exactly_and_no_move_raises_the_cost(seed, k):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(150, 2))[rng.integers(150, size=400)]
    rows = WeightedRows.of(X)
    tiled = TiledDistances(rows, torch.float64, torch.device("cpu"))
    *medoids, candidate = rng.permutation(len(rows))[: k + 1]
    medoids = np.array(medoids)

    def total(chosen):
        return len(X) * cost(X, rows.positions[chosen])

    now = tiled.assign(medoids)
    reach = tiled.reach(np.array([candidate]), now.to_second)
    expected = [total(medoids) - total(np.where(medoids == m, candidate, medoids)) for m in medoids]
    profits = medoid_search._profits(tiled.weights, now, reach, 1, k)
    assert profits[0] == pytest.approx(expected, abs=1e-4)

    swapped, owner, distance = medoid_search._swap(tiled, medoids, now, rng)
    to_owner = np.linalg.norm(rows.points - rows.points[swapped[owner]], axis=1)
    assert distance == pytest.approx(to_owner, abs=1e-5)
    assert rows.weights @ distance <= total(medoids) + 1e-4
    recentred = medoid_search._recentre(tiled, swapped, owner, distance)
    assert total(recentred) <= rows.weights @ distance + 1e-4


def test_the_seed_decides_the_choice():
    X = blobs([[0.0, 0.0]], 500)
    first, again, other = (KMedoids(30).select(X, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize(
    ("seed", "extra_rounds", "ratio"), [(0, 0, 1.03), (1, 0, 1.03), (0, 40, 1.005)]
)
def test_close_to_fasterpam_on_the_credit_table(shared, seed, extra_rounds, ratio):
    X = pd.read_csv(shared("data/credit_features.csv.gz")).to_numpy()[:, -11:]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert cost(X, KMedoids(300, extra_rounds=extra_rounds).select(X, seed)) <= ratio * 0.5146


@pytest.mark.parametrize("k", [1, 2, 30, 59])
def test_extra_rounds_never_raise_the_cost(k):
    X = blobs([[0.0, 0.0]], 60)
    costs = [cost(X, KMedoids(k, extra_rounds=rounds).select(X)) for rounds in (0, 1, 8)]
    assert (np.diff(costs) <= 1e-9).all()
    with pytest.raises(VsexploreError, match="extra_rounds must be"):
        KMedoids(k, extra_rounds=-1)


def test_an_unknown_backend_is_named():
    with pytest.raises(VsexploreError, match="Did you mean 'sklearn_extra'"):
        KMedoids(3, backend="sklearn-extra")


@pytest.mark.parametrize("backend", ["sklearn_extra", "clara"])
def test_a_missing_backend_says_what_to_install(monkeypatch, backend):
    monkeypatch.setitem(sys.modules, "sklearn_extra", None)
    with pytest.raises(VsexploreError, match=r"pip install .*\[sklearn-extra\]"):
        KMedoids(3, backend=backend).select(blobs([[0.0]], 20))


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(VsexploreError, match=r"8,000\.0 GB.*native"):
        KMedoids(3, backend="sklearn_extra").select(np.arange(1e6)[:, None])
