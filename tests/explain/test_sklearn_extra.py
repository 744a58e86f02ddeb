"""The scikit-learn-extra backends, for real. They need the `sklearn-extra` extra."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vsexplore.errors import VsexploreWarning
from vsexplore.explain.kmedoids import KMedoids

pytest.importorskip("sklearn_extra")

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.parametrize("backend", ["sklearn_extra", "clara"]),
]


def blobs(offset=0.0):
    centres = np.repeat([[0.0, 0.0], [200.0, 0.0], [0.0, 200.0], [200.0, 200.0]], 150, axis=0)
    return offset + centres + np.random.default_rng(0).normal(size=centres.shape)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("offset", [0, 1e6])
def test_finds_a_central_row_of_each_blob(backend, offset, seed):
    X = blobs(offset)
    medoids = KMedoids(4, backend=backend).select(X, seed)
    best = np.mean([cdist(blob, blob).mean(axis=1).min() for blob in np.split(X, 4)])
    assert (medoids // 150).tolist() == [0, 1, 2, 3]
    assert cdist(X, X[medoids]).min(axis=1).mean() < 1.1 * best


def test_the_seed_decides_the_choice(backend):
    explainer = KMedoids(20, backend=backend)
    first, again, other = (explainer.select(blobs(), seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_repeated_rows_act_as_weights(backend):
    X = np.array([[0.0], [1.0], [2.0], [3.0], *[[10.0]] * 5])
    assert KMedoids(1, backend=backend).select(X).tolist() == [4]


def test_a_table_that_is_mostly_one_row_gives_k_distinct_rows(backend):
    X = np.vstack([np.zeros((1000, 2)), blobs()[::50]])
    assert len(np.unique(X[KMedoids(10, backend=backend).select(X)], axis=0)) == 10


def test_three_rows_repeated_give_three_and_a_warning(backend):
    X = np.repeat([[0.0], [1.0], [5.0]], 100, axis=0)
    with pytest.warns(VsexploreWarning, match="only 3 distinct rows"):
        assert KMedoids(5, backend=backend).select(X).tolist() == [0, 100, 200]
