"""Finding the nearest rows."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vsexplore import _neighbours, _rows


@pytest.mark.parametrize("least_rows_for_a_tree", [0, 1000])
@pytest.mark.parametrize("count", [1, 7, 500])
def test_the_nearest_come_in_order_by_either_method(least_rows_for_a_tree, count, monkeypatch):
    monkeypatch.setattr(_neighbours, "_LEAST_ROWS_FOR_A_TREE", least_rows_for_a_tree)
    points, others = np.split(np.random.default_rng(0).normal(size=(600, 4)), [300])
    expected = cdist(points, others).argsort(axis=1)[:, :count]
    neighbours = _neighbours.Neighbours(others)
    np.testing.assert_array_equal(neighbours.of(points, count), expected)
    np.testing.assert_array_equal(neighbours.of_one(points[0], count), expected[0])


@pytest.mark.parametrize("least_rows_for_a_tree", [0, 1000])
def test_equal_rows_are_counted_by_either_method(least_rows_for_a_tree, monkeypatch):
    monkeypatch.setattr(_neighbours, "_LEAST_ROWS_FOR_A_TREE", least_rows_for_a_tree)
    points, others = np.split(np.random.default_rng(0).integers(5, size=(400, 3)) / 3, [100])
    expected = (cdist(points, others) == 0).sum(axis=1)
    assert {0, 1, 2} <= set(expected)
    np.testing.assert_array_equal(_neighbours.Neighbours(others).n_equal(points + 1e-12), expected)


@pytest.mark.parametrize(("n_rows", "n_values"), [(0, 2), (1, 2), (50, 2), (9000, 20), (9000, 999)])
def test_distinct_rows_are_numbered_as_they_first_appear(n_rows, n_values):
    points, numbers = np.random.default_rng(0).integers(n_values, size=(n_rows, 3)) * 1.0, {}
    expected = [numbers.setdefault(tuple(row), len(numbers)) for row in points]
    first, group = _rows.distinct_rows(points)
    assert group.tolist() == expected
    assert first.tolist() == np.unique(expected, return_index=True)[1].tolist()


def test_a_row_is_found_where_it_first_stands():
    others = np.array([[3.0, 1], [0, 2], [5, 5], [0, 2]])
    points = np.array([[-0.0, 2], [7, 7], [3, 1], [7, 7]])
    assert _rows.positions_among(points, others).tolist() == [1, -1, 0, -1]
    assert _rows.positions_among(points, others[:0]).tolist() == [-1] * 4
