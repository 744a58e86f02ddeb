"""Group effects and gaming, against loops over people."""

import numpy as np
import pandas as pd
import pytest
from cases import RAW, linear_case, quick_explore
from scipy.spatial.distance import cdist

import vsexplore as vs


@pytest.fixture(scope="module")
def study():
    model, X = linear_case(500)
    groups = pd.Series(np.where(X["c"] > 0, "high", "low"), X.index, name="band")
    groups.iloc[:5] = None
    shuffled = groups.sample(frac=1, random_state=0)
    result = quick_explore(
        model,
        X,
        space=RAW,
        radius=0.4,
        kappa=0.5,
        levels=[0, 60, 90],
        groups=shuffled,
        gaming=True,
        explainer=vs.KMedoids(80),
    )
    return model, X, groups.fillna("(missing)"), result


def test_group_effects(study):
    model, X, groups, result = study
    favourable = model.margin(X) >= 0
    in_margin = ((cdist(X, X) < 0.4) & (favourable[:, None] != favourable)).any(axis=1)
    distance = cdist(X, X.loc[result.release.index]).min(axis=1)
    table = result.tables["groups"].set_index("group")
    assert list(table.index) == ["everyone", "high", "low", "(missing)"]
    for name in table.index[1:]:
        members = (groups == name).to_numpy()
        assert table.loc[name, "in_margin"] == in_margin[members].sum()
        assert table.loc[name, "share_of_margin"] == pytest.approx(members[in_margin].mean())
        assert table.loc[name, "withheld"] == (groups[result.withheld.index] == name).sum()
        assert table.loc[name, "distance_to_published"] == pytest.approx(distance[members].mean())


def test_the_margin_region_as_a_band_of_scores():
    model, X = linear_case()
    result = quick_explore(model, X, margin_width=0.03, levels=[0])
    assert result.tables["groups"]["in_margin"][0] == (abs(model.margin(X)) < 0.03).sum()


def test_a_safe_release_stops_the_cautious_but_not_the_refitters(study):
    gaming = study[3].tables["gaming"]
    everyone = gaming.query("group == 'everyone'").set_index(["release", "applicant"])
    assert everyone.loc[("all explanations", "cautious"), "flipped"] > 0
    assert everyone.loc[("recommended release", "cautious"), "flipped"] == 0
    assert everyone.loc[("no release", "cautious"), "tried"] == 0
    refitters = everyone.xs("refitter", level="applicant")
    assert refitters.loc["recommended release", "pairs_ranked_right"] > 0.9
    guessed = everyone.loc[("no release", "guesser"), "flipped"]
    assert refitters.loc["recommended release", "flipped"] > guessed
    by_group = (
        gaming.query("attribute == 'band'")
        .groupby(["release", "applicant"])[["tried", "flipped"]]
        .sum()
    )
    pd.testing.assert_frame_equal(by_group, everyone[["tried", "flipped"]].sort_index())


def test_with_every_decision_published_the_cautious_flip_whenever_they_can():
    model, X = linear_case(300)
    favourable = model.margin(X) >= 0
    able = (cdist(X[~favourable], X[favourable]) < 0.4).any(axis=1).sum()
    gaming = vs.audit(model, X, X, 0.4, space=RAW, lies="table").tables["gaming"]
    cautious = gaming.query("release == 'audited release' and applicant == 'cautious'").iloc[0]
    assert cautious[["simulated", "could_flip", "tried", "flipped"]].tolist() == [
        (~favourable).sum(),
        able,
        able,
        able,
    ]
    blind = gaming.query("release == 'no release' and applicant == 'guesser'").iloc[0]
    assert blind["tried"] == ((cdist(X[~favourable], X) < 0.4).sum(axis=1) > 1).sum()
