"""Finding the nearest rows."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vsexplore import _rows


@pytest.mark.parametrize("least_rows_for_a_tree", [0, 1000])
@pytest.mark.parametrize("count", [1, 7, 500])
def test_the_nearest_come_in_order_by_either_method(least_rows_for_a_tree, count, monkeypatch):
    monkeypatch.setattr(_rows, "_LEAST_ROWS_FOR_A_TREE", least_rows_for_a_tree)
    points, others = np.split(np.random.default_rng(0).normal(size=(600, 4)), [300])
    expected = cdist(points, others).argsort(axis=1)[:, :count]
    np.testing.assert_array_equal(_rows.nearest_several(points, others, count), expected)


def test_a_row_is_found_where_it_first_stands():
    others = np.array([[3.0, 1], [0, 2], [5, 5], [0, 2]])
    points = np.array([[-0.0, 2], [7, 7], [3, 1], [7, 7]])
    assert _rows.positions_among(points, others).tolist() == [1, -1, 0, -1]
    assert _rows.positions_among(points, others[:0]).tolist() == [-1] * 4
