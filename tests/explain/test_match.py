from itertools import combinations

import numpy as np
import pytest
from cases import linear_case
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.design.designer import Designer
from vsexplore.explain.match import readers
from vsexplore.explain.pool import Pool

MODEL, X = linear_case(1500)
X = X * [1, 10, 100]
MODEL = vs.LinearModel(MODEL.weights / [1, 10, 100], MODEL.bias)
# Steps say how far one can lie, and must play no part in who is nearest.
POPULATION = bind(MODEL, X, vs.FeatureSpace(steps={"a": 0.001}))


def pool_of(size, seed):
    table = POPULATION.table
    return table[Pool(size).select(table.points, seed, favourable=table.favourable)]


@given(st.integers(0, 1000))
def test_the_match_is_a_nearest_neighbours_recall_on_other_applicants(seed):
    candidates = pool_of(40, seed)
    choosers, judges = readers(POPULATION, candidates, seed)
    kept = np.arange(40) % 3 == seed % 3
    scale = X.std(ddof=0)
    peer = KNeighborsClassifier(1).fit(candidates.rows[kept] / scale, candidates.favourable[kept])
    for each in (choosers, judges):
        rows = X.iloc[each.rows]
        recalls = recall_score(MODEL.margin(rows) >= 0, peer.predict(rows / scale), average=None)
        assert each.match(kept) == pytest.approx([*recalls, recalls.mean()])
    assert Designer(choosers, 30).match(kept) == pytest.approx(choosers.match(kept).mean, abs=2e-3)
    assert not set(judges.rows) & set(choosers.rows)
    assert not X.index[judges.rows].isin(candidates.rows.index).any()


def test_an_empty_release_matches_nobody_and_one_decision_half():
    candidates = pool_of(20, 0)
    _, judges = readers(POPULATION, candidates, 0)
    assert judges.match(np.zeros(20, dtype=bool)) == (0, 0, 0)
    assert judges.match(candidates.favourable) == (0, 1, 0.5)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("seed", range(4))
def test_a_design_is_nearly_the_best_of_all_subsets(seed):
    candidates = pool_of(14, seed)
    designer = Designer(readers(POPULATION, candidates, seed)[0], max_shown=7)

    def shows_three_of_each(kept):
        return np.bincount(candidates.favourable[kept], minlength=2).min() >= 3

    subsets = [np.isin(range(14), each) for n in (6, 7) for each in combinations(range(14), n)]
    best = max(designer.match(kept) for kept in subsets if shows_three_of_each(kept))
    kept = designer.design(np.ones(14, dtype=bool), np.random.default_rng(seed))
    assert 6 <= kept.sum() <= 7 and shows_three_of_each(kept)
    assert best - 0.01 <= designer.match(kept) <= best
