import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsexplore.certainty.search import bisect, difference_table, scan


@pytest.mark.parametrize("name", ["table2", "table3", "table8"])
def test_the_papers_tables(shared, name):
    reference = json.loads(shared("reference/search_curves.json").read_text())
    rows = reference[name]["rows"]
    table = difference_table(
        reference["grid"], np.array(reference[name]["curve"]), [row["target"] for row in rows]
    )
    assert table["bisection"].tolist() == [row["bisection"] for row in rows]
    assert table["optimal"].tolist() == [row["first_crossing"] for row in rows]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=16), st.floats(0, 1))
def test_bisection_equals_the_scan_on_a_falling_curve(values, target):
    curve, visited = sorted(values, reverse=True), set()

    def passes(level):
        visited.add(level)
        return curve[level] <= target

    found = bisect(passes, len(curve))
    assert len(visited) <= 5
    assert found == scan(passes, len(curve))


def test_ten_even_targets_start_at_the_lowest_value():
    table = difference_table([0, 5, 10], np.array([1.0, 0.0, 0.55]))
    np.testing.assert_allclose(table["target"], np.arange(10) / 10)
    assert table["difference"].tolist() == [0] * 10
