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
    groups.iloc[:15] = None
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
    assert result.summary["within_kappa"]
    favourable = model.margin(X) >= 0
    in_margin = ((cdist(X, X) < 0.4) & (favourable[:, None] != favourable)).any(axis=1)
    distance = cdist(X, X.loc[result.judged.index]).min(axis=1)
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


def test_the_games_counts_by_group_add_up_to_everyones(study):
    model, X, groups, result = study
    gaming, counts = result.tables["gaming"], ["simulated", "could_flip", "tried", "flipped"]
    everyone = gaming.query("group == 'everyone'").set_index(["release", "applicant"])[counts]
    bands = gaming.query("attribute == 'band'")
    # Where applicants toss a coin, each group's count is rounded.
    np.testing.assert_allclose(
        bands.groupby(["release", "applicant"])[counts].sum(), everyone.sort_index(), atol=2
    )
    n_refused = groups[model.margin(X) < 0].value_counts()
    assert (bands["simulated"] == bands["group"].map(n_refused)).all()
    assert (gaming["flipped"] <= gaming[["tried", "could_flip"]].min(axis=1)).all()

    at_kappa = result.tables["attackers"].query("kappa == 0.5").set_index("kind")
    for release, wins in (("this release", "wins"), ("no release", "wins_without")):
        flipped = everyone.loc[release, "flipped"]
        expected = at_kappa.loc[flipped.index, wins] * n_refused.sum() / 1000
        np.testing.assert_allclose(flipped, expected, atol=0.5)
    assert (
        everyone.loc["this release", "flipped"].min() > everyone.loc["no release", "flipped"].max()
    )


def test_with_every_decision_published_nearly_all_flip_who_can():
    model, X = linear_case(300)
    distances = model.margin(X) / np.linalg.norm(model.weights)
    able = ((distances > -0.4) & (distances < 0)).sum()
    gaming = vs.audit(model, X, X, 0.4, space=RAW, budget=20).tables["gaming"]
    assert (gaming["simulated"] == (distances < 0).sum()).all()
    assert (gaming["could_flip"] == able).all()
    assert gaming.query("release == 'this release'")["flipped"].min() >= 0.9 * able
    assert not gaming.query("release == 'no release'")["flipped"].any()


def test_a_group_of_under_ten_is_not_reported_on_its_own():
    model, X = linear_case(300)
    groups = pd.Series(["few"] * 3 + ["some"] * 97 + ["many"] * 200, X.index, name="band")
    result = vs.audit(model, X, X[:10], budget=20, groups=groups)
    assert result.tables["groups"]["people"].min() >= 10
    for name in ("groups", "gaming", "match"):
        assert "many" in set(result.tables[name]["group"]) and "few" not in set(
            result.tables[name]["group"]
        )
