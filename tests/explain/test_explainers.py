"""What every explainer promises."""

import numpy as np
import pandas as pd
import pytest
import torch

from vsexplore import Explainer
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.base import WeightedRows
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic

every_explainer = pytest.mark.parametrize("kind", [KMedoids, MMDCritic])


def table(n=300):
    return np.random.default_rng(0).normal(size=(n, 3))


@every_explainer
def test_three_rows_repeated_give_three_and_a_warning(kind):
    X = np.repeat([[0.0, 0.0], [1.0, 0.0], [0.0, 5.0]], 100, axis=0)
    with pytest.warns(VsexploreWarning, match="only 3 distinct rows"):
        assert kind(5).select(X).tolist() == [0, 100, 200]


@every_explainer
@pytest.mark.parametrize("n", [1, 4])
def test_k_above_the_number_of_rows(kind, n):
    with pytest.warns(VsexploreWarning, match=f"only {n} distinct"):
        assert kind(10).select(table(n)).tolist() == list(range(n))


@every_explainer
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("k", [1, 2, 39, 40])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_k_distinct_first_positions(kind, k, scale):
    chosen = kind(k).select(np.tile(table(40) * scale, (3, 1)))
    assert len(set(chosen)) == len(chosen) == k
    assert chosen.max() < 40


@every_explainer
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_rows_that_differ_only_by_rounding_are_still_distinct(kind):
    X = np.repeat([[0.0], [1.0], [7.0]], 10, axis=0) + 1e-15 * np.arange(30)[:, None]
    chosen = kind(20).select(X)
    assert len(set(X[chosen, 0])) == 20


@every_explainer
def test_a_frame_gives_positions_and_is_left_alone(kind):
    X = table()
    frame = pd.DataFrame(X.copy(), index=np.arange(300)[::-1] + 1000)
    assert isinstance(kind(7), Explainer)
    assert np.array_equal(kind(7).select(frame), kind(7).select(X))
    assert np.array_equal(frame, X)
    assert np.array_equal(X, table())


@every_explainer
def test_an_offset_of_a_million_changes_nothing(kind):
    X = np.round(table() * 2**20) / 2**20
    assert np.array_equal(kind(12).select(X + 1e6), kind(12).select(X))


@every_explainer
def test_threads_change_nothing(kind):
    X, threads, chosen = table(9000), torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            chosen.append(kind(100).select(X, seed=3))
    finally:
        torch.set_num_threads(threads)
    assert np.array_equal(*chosen)


@every_explainer
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.empty((0, 2)), "no rows"),
        ([[0.0], [np.nan]], "missing"),
        ([[0.0], [1.0], [1e308]], "too large"),
        (pd.DataFrame({"job": ["cook", "nurse"]}), "numbers only"),
    ],
)
def test_bad_tables_are_named(kind, X, message):
    with pytest.raises(VsexploreError, match=message):
        kind(1).select(X)


@every_explainer
@pytest.mark.parametrize("k", [0, 2.5, True, "3"])
def test_bad_k_is_named(kind, k):
    with pytest.raises(VsexploreError, match="k must be"):
        kind(k)


def test_sums_over_a_sample_are_unbiased_and_heavy_rows_are_kept():
    X = np.vstack([table(200), np.full((500, 3), 2.0)])
    rows, rng = WeightedRows.of(X), np.random.default_rng(0)
    samples = [rows.sample(30, rng, importance=1 + rows.squares) for _ in range(1000)]
    assert all(len(sample) == 30 and sample.weights[-1] == 500 for sample in samples)
    assert np.mean([sample.weights[:-1].sum() for sample in samples]) == pytest.approx(
        200, rel=0.03
    )
