import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vsexplore import _rows
from vsexplore.certainty import pairs
from vsexplore.certainty.pairs import boundary_pairs, find_pairs, nearest_pair_distance
from vsexplore.errors import VsexploreError


def brute_force(X, mask, radius, cells=None):
    """Sorted (distance, refused, accepted)."""
    cells = np.zeros(len(X), dtype=int) if cells is None else cells
    first = {}
    for position, key in enumerate(zip(map(tuple, X.tolist()), cells.tolist(), strict=True)):
        first.setdefault(key, position)
    rows = np.array(sorted(first.values()), dtype=int)
    accepted = rows[mask[rows]]
    found = []
    for i in rows[~mask[rows]]:
        distance = np.linalg.norm(X[accepted] - X[i], axis=1)
        close = (distance < radius) & (cells[accepted] == cells[i])
        found += [(d, i, j) for d, j in zip(distance[close], accepted[close], strict=True)]
    return sorted(found)


def listed(found):
    return list(zip(found.distance, found.refused, found.accepted, strict=True))


def decisions(X, rng):
    """Random decisions on which identical rows agree."""
    group = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    return (rng.random(len(X)) < rng.uniform(0.2, 0.8))[group]


def cloud(n=600, dims=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, dims))
    return X, decisions(X, rng)


SHAPES = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "grid with repeats and ties": lambda rng, n, d: rng.integers(-2, 3, (n, d)) * 0.1,
    "one-hot": lambda rng, n, d: np.hstack(np.eye(d + 1)[rng.integers(d + 1, size=(3, n))]),
    "near 1e6": lambda rng, n, d: 1e6 + rng.normal(size=(n, d)) * 1e-3,
    "clusters 1e6 apart": lambda rng, n, d: (
        rng.normal(size=(n, d)) + 1e6 * (rng.random((n, 1)) < 0.5)
    ),
    "a few rows near 1e9": lambda rng, n, d: (
        rng.normal(size=(n, d)) + 1e9 * (rng.random((n, 1)) < 0.03)
    ),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
}


@pytest.mark.parametrize("shape", SHAPES)
@given(
    seed=st.integers(0, 10_000),
    n=st.sampled_from([2, 7, 90, 400]),
    dims=st.sampled_from([1, 2, 5, 12, 60]),
    n_cells=st.sampled_from([None, 2, 100]),
)
def test_equals_brute_force(shape, seed, n, dims, n_cells):
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, n, dims)
    mask = decisions(X, rng)
    cells = n_cells and rng.integers(n_cells, size=n) * 1000 - 7
    # A radius on, or just past, a real distance is the hardest to get right.
    distances = np.sort(np.linalg.norm(X - X[0], axis=1))
    radius = distances[max(1, n // 10)] or 1.0
    radius = np.nextafter(radius, np.inf) if seed % 2 else radius
    expected = brute_force(X, mask, radius, cells)
    assert listed(find_pairs(X, mask, radius, cells=cells)) == expected
    nearest = nearest_pair_distance(X, mask, cells)
    assert nearest == expected[0][0] if expected else nearest >= radius


def test_equals_brute_force_over_many_tiles_and_threads():
    X, mask = cloud(9000, 8)
    expected = brute_force(X, mask, 1.3)
    threads = torch.get_num_threads()
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            assert listed(find_pairs(X, mask, 1.3)) == expected
    finally:
        torch.set_num_threads(threads)
    assert nearest_pair_distance(X, mask) == expected[0][0]


def test_no_pair_is_lost_or_repeated_between_batches():
    X, mask = cloud(1200, 2)
    refused, accepted = boundary_pairs(X, mask, 100)
    assert len(np.unique(refused * len(X) + accepted)) == len(refused) == mask.sum() * (~mask).sum()


def test_extreme_values_lose_no_pair():
    X = np.array([[0.0, 1e300], [0.1, 1e300], [0.0, -1e300], [0.2, -1e300], [0, 0], [0.3, 0]])
    found = find_pairs(X, [False, True] * 3, 0.5)
    assert listed(found) == [(0.1, 0, 1), (0.2, 2, 3), (0.3, 4, 5)]


@pytest.mark.parametrize("shape", ["normal", "grid with repeats and ties", "one-hot"])
def test_ties_are_ordered_by_their_rows(shape):
    rng = np.random.default_rng(1)
    X = SHAPES[shape](rng, 200, 4)
    mask = decisions(X, rng)
    expected = brute_force(X, mask, 5.0)
    assert len(expected) > 1000
    assert listed(find_pairs(X, mask, 5.0)) == expected


def test_a_smaller_radius_is_a_strict_prefix():
    X, mask = cloud()
    wide = find_pairs(X, mask, 0.8)
    radius = wide.distance[100]
    assert wide.count_within(radius) == 100
    assert wide.count_within(np.nextafter(radius, 1)) == 101
    assert listed(find_pairs(X, mask, radius)) == listed(wide)[:100]
    assert wide.refused.dtype == wide.accepted.dtype == np.int32


def test_identical_rows_count_once_by_first_position():
    X = pd.DataFrame({"x": [5.0, 0.0, -0.0, 0.1, 0.1, 0.0]}, index=list("abcdef"))
    refused, accepted = boundary_pairs(X, pd.Series([1, 0, 0, 1, 1, 0]), 0.2)
    assert (refused.tolist(), accepted.tolist()) == ([1], [3])


def test_rows_with_equal_hashes_stay_distinct(monkeypatch):
    monkeypatch.setattr(_rows, "_hashes", lambda points: np.zeros(len(points), dtype=np.uint64))
    first, group = _rows.distinct_rows(np.array([[3.0], [1.0], [3.0], [2.0], [1.0]]))
    assert (first.tolist(), group.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])


def test_identical_rows_with_opposite_decisions_are_named():
    with pytest.raises(VsexploreError, match=r"1 and 3.*opposite decisions"):
        boundary_pairs([[0.0], [1.0], [2.0], [1.0]], [False, False, True, True], 0.1)


def test_rows_that_differ_only_in_their_cell_are_no_pair_and_no_conflict():
    X, mask, cells = [[1.0], [1.0]], [False, True], [0, 1]
    assert len(find_pairs(X, mask, 10, cells=cells)) == 0
    assert nearest_pair_distance(X, mask, cells) == math.inf


def test_a_hundred_thousand_cells():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 2))
    found = find_pairs(X, np.arange(len(X)) % 2, 1.0, cells=np.arange(len(X)) // 2)
    expected = 2 * np.flatnonzero(np.linalg.norm(X[::2] - X[1::2], axis=1) < 1)
    assert np.array_equal(np.sort(found.refused), expected)
    assert np.array_equal(found.accepted, found.refused + 1)


@pytest.mark.parametrize("mask", [[], [True], [True, True], [False, False]])
def test_one_class_or_no_rows_gives_no_pairs(mask):
    X = np.arange(len(mask), dtype=float)[:, None]
    assert [side.tolist() for side in boundary_pairs(X, mask, 5)] == [[], []]
    assert nearest_pair_distance(X, mask) == math.inf


@pytest.mark.parametrize("cells", [None, np.arange(600) // 500])
def test_the_limit_on_pairs_is_exact(cells):
    X, mask = cloud()
    count = len(find_pairs(X, mask, 1.0, cells=cells))
    assert len(find_pairs(X, mask, 1.0, cells=cells, max_pairs=count)) == count
    with pytest.raises(VsexploreError, match="Lower the radius"):
        find_pairs(X, mask, 1.0, cells=cells, max_pairs=count - 1)


def test_far_too_many_pairs_are_refused_before_any_search(monkeypatch):
    monkeypatch.delattr(pairs, "visit_close_pairs")
    X = np.arange(40_000.0)[:, None]
    with pytest.raises(VsexploreError, match=r"about 400,000,000 .* Lower the radius"):
        boundary_pairs(X, np.arange(40_000) % 2, 1e5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius": 0}, "radius must be"),
        ({"radius": math.nan}, "radius must be"),
        ({"points": [[0.0], [math.nan]]}, "missing or infinite"),
        ({"points": [0.0, 1.0]}, "rows, columns"),
        ({"favourable": [True]}, "one value for each"),
        ({"favourable": ["yes", "no"]}, "True or False"),
        ({"favourable": [0.3, 0.9]}, "True or False"),
        ({"favourable": [-1, 1]}, "True or False"),
        ({"favourable": pd.array([True, None])}, "True or False"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"points": [[0.0], [1.0]], "favourable": [False, True], "radius": 1.0}
    with pytest.raises(VsexploreError, match=message):
        find_pairs(**arguments | change)


def test_a_mask_may_hold_numpy_booleans_as_objects():
    found = find_pairs([[0.0], [0.5]], np.array([np.True_, np.False_], dtype=object), 1.0)
    assert (found.refused.tolist(), found.accepted.tolist()) == ([1], [0])
