import numpy as np
import pytest
from cases import linear_case, quick_explore

import vsexplore as vs
from vsexplore.errors import VsexploreError, VsexploreWarning

every_explainer = pytest.mark.parametrize("kind", [vs.KMedoids, vs.MMDCritic])
X = np.random.default_rng(0).normal(size=(300, 3))
ACCEPTED = X[:, 0] > -1.3


@every_explainer
def test_each_half_is_the_explainers_choice_among_one_decision(kind):
    chosen = kind(21, per_class=True).select(X, 5, favourable=ACCEPTED)
    for side, count in ((~ACCEPTED, 11), (ACCEPTED, 10)):
        alone = np.flatnonzero(side)[kind(count).select(X[side], 5)]
        assert np.array_equal(chosen[side[chosen]], alone)
    assert (~ACCEPTED[kind(21).select(X, 5, favourable=ACCEPTED)]).sum() < 6


@every_explainer
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rare", [True, False])
@pytest.mark.parametrize("n_distinct", [0, 1, 3])
def test_a_rare_decision_leaves_its_places_to_the_other(kind, rare, n_distinct):
    is_rare = np.tile(np.arange(50) < n_distinct, 4)
    chosen = kind(10, per_class=True).select(np.tile(X[:50], (4, 1)), favourable=is_rare == rare)
    assert len(set(chosen % 50)) == 10 and is_rare[chosen].sum() == n_distinct


@every_explainer
def test_a_small_table_is_chosen_whole(kind):
    with pytest.warns(VsexploreWarning, match="k is 10, but the table has only 4"):
        chosen = kind(10, per_class=True).select(X[:4], favourable=[True, False, True, True])
    assert chosen.tolist() == [0, 1, 2, 3]


def test_criticisms_are_shared_out():
    chosen = vs.MMDCritic(20, n_criticisms=12, per_class=True).select(X, favourable=ACCEPTED)
    alone = vs.MMDCritic(10, n_criticisms=6).select(X[ACCEPTED])
    assert np.array_equal(chosen[10:], np.flatnonzero(ACCEPTED)[alone])


@every_explainer
def test_bad_settings_are_named(kind):
    for favourable in (None, ACCEPTED[1:], X[:, 0]):
        with pytest.raises(VsexploreError, match="Pass favourable="):
            kind(4, per_class=True).select(X, favourable=favourable)
    with pytest.raises(VsexploreError, match="Raise k"):
        kind(1, per_class=True)
    with pytest.raises(VsexploreError, match="per_class must be True or False"):
        kind(4, per_class="no")


@every_explainer
def test_a_study_goes_by_its_own_models_decisions_though_it_shares_a_cache(kind, tmp_path):
    _, table = linear_case(300)
    for column in "ab":
        model = vs.LinearModel({name: 1 if name == column else 0.1 for name in table}, bias=1.2)
        explainer = kind(20, per_class=True)
        options = {"levels": [0], "kappa": 1, "lies": "table", "cache": tmp_path}
        release = quick_explore(model, table, explainer=explainer, **options).judged
        assert (model.margin(release) >= 0).sum() == 10 and len(release) == 20
