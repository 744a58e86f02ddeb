import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vsexplore.explain.margin import keep_furthest, margin_ranks


@given(st.integers(0, 1000), st.integers(1, 120), st.integers(0, 100))
def test_each_class_loses_its_own_nearest_share(seed, n, pct):
    margins = np.random.default_rng(seed).normal(0.5, 1, n)
    points, favourable = margins[:, None], margins >= 0
    kept = keep_furthest(favourable, margin_ranks(points, margins, points, favourable), pct)
    for side in (favourable, ~favourable):
        assert (side & ~kept).sum() == pct * side.sum() // 100
        assert abs(margins[side & ~kept]).max(initial=0) <= abs(margins[side & kept]).min(
            initial=np.inf
        )


def test_a_share_is_not_lost_to_floating_point():
    assert (~keep_furthest(np.ones(100, bool), np.arange(100), 29.0)).sum() == 29  # 0.29 * 100 < 29


def test_tied_margins_go_by_distance_to_the_other_decision():
    points, margins = np.array([[3.0], [1.0], [2.0], [-1.0]]), np.array([1.0, 1.0, 1.0, -2.0])
    assert margin_ranks(points, margins, points, margins >= 0).tolist() == [2, 0, 1, 3]
