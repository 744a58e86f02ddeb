"""The shortcuts that only a long table takes, tried on a short one."""

import numpy as np
import pandas as pd
import pytest
from cases import RAW, linear_case
from scipy.spatial.distance import cdist

import vsexplore as vs
from vsexplore import _neighbours
from vsexplore.recording import access


def test_a_large_groups_distances_come_from_a_sample_and_a_small_ones_are_exact(monkeypatch):
    monkeypatch.setattr(access, "_MOST_AVERAGED", 1000)
    model, X = linear_case(4000)
    kinds = pd.Series(np.where(X["a"] > 1.5, "few", "many"), X.index, name="kind")
    result = vs.audit(model, X, X[:10], budget=20, groups=kinds, space=RAW, gaming=False)
    found = result.tables["groups"].set_index("group")["distance_to_judged"]
    distances = pd.Series(cdist(X, X[:10]).min(axis=1), X.index).groupby(kinds)
    assert found["few"] == pytest.approx(distances.mean()["few"])
    four_errors = 4 * distances.std()["many"] / 1000**0.5
    assert 0 < abs(found["many"] - distances.mean()["many"]) < four_errors


def test_a_search_tree_changes_neither_the_blends_nor_their_privacy(monkeypatch):
    options = {"budget": 1000, "levels": [0], "gaming": False, "explainer": vs.KMedoids(20)}
    results = []
    for least_rows in (0, 1000):
        monkeypatch.setattr(_neighbours, "_LEAST_ROWS_FOR_A_TREE", least_rows)
        results.append(vs.explore(*linear_case(), profiles=vs.Profiles(), **options))
    pd.testing.assert_frame_equal(*(each.judged for each in results))
    pd.testing.assert_frame_equal(*(each.tables["privacy"] for each in results))
