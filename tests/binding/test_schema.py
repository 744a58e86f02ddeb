"""Each column's role: as declared, as the model says, and only else as guessed."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.binding.schema import read_schema

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(800, 3)).round(3), columns=["income", "debt", "ltv"])
Z = X["income"] - X["debt"] + 0.5
SCORES = vs.Scores("pd", cutoff=0.3, favourable="below")
FUNCTION = vs.wrap(lambda rows: rows["income"] - rows["debt"] + 0.5, 1, output="logit")
RACE = RNG.integers(2, size=800)


def bound(model, table, groups=None, **space):
    return bind(model, table, vs.FeatureSpace(**space), "linear", groups=groups)


def without_distance(population):
    return [feature.name for feature in population.encoding.features if feature.width == 0]


def test_each_column_has_one_role():
    table = X.assign(pd=expit(Z), sex=RACE, key=range(800), made=1)
    space = vs.FeatureSpace(features=["INCOME", "debt"], identifiers=["key"])
    assert read_schema(SCORES, table, space, ["sex"], ["made"]).roles == {
        "income": "feature",
        "debt": "feature",
        "ltv": "unused",
        "pd": "score",
        "sex": "group",
        "key": "identifier",
        "made": "decision",
    }


DOUBTFUL = {
    "customer_id": np.arange(800) * 3,
    "loan": RNG.integers(10**7, 10**8, 800),
    "status": np.where(expit(-Z) < 0.3, "approved", "declined"),
    "score": 600 + 40 * Z,
}


@pytest.mark.parametrize("model", [SCORES, FUNCTION], ids=["scores", "function"])
@pytest.mark.parametrize("name", DOUBTFUL)
def test_with_named_features_nothing_is_guessed(model, name):
    table = X.assign(pd=expit(-Z), **DOUBTFUL)
    for features in (["income", "debt"], ["income", "debt", name]):
        population = bound(model, table, features=features)
        assert population.decisions.features == features
        assert population.doubts == ()
        # That a function ignores a column is a fact, so the column is not published.
        assert population.encoding.published == (features[:2] if model is FUNCTION else features)


@pytest.mark.parametrize(
    ("model", "name"), [(SCORES, "loan"), (SCORES, "status"), (FUNCTION, "loan")]
)
def test_a_question_about_a_column_offers_the_declaration(model, name):
    table = X.assign(**{name: DOUBTFUL[name]}, pd=expit(-Z))
    with pytest.raises(vs.VsexploreError, match=r"features=\['income', 'debt', 'ltv'"):
        bound(model, table)


@pytest.mark.parametrize(
    ("model", "space", "message"),
    [
        (vs.wrap(LogisticRegression().fit(X, Z > 0), True), {"features": ["income"]}, "reads it"),
        (vs.LinearModel({"income": 1, "debt": 1}), {"features": ["income"]}, "reads it"),
        (FUNCTION, {"features": ["income"]}, "KeyError: 'debt'.*under features"),
        (FUNCTION, {"features": ["incme"]}, "Did you mean 'income'"),
        (FUNCTION, {"features": []}, "features is empty"),
        (FUNCTION, {"features": list(X), "identifiers": ["ltv"]}, "also as the identifier"),
        (SCORES, {"features": ["income", "pd"]}, "also as the score"),
    ],
)
def test_features_that_contradict_the_model_or_a_role(model, space, message):
    with pytest.raises(vs.VsexploreError, match=message):
        bound(model, X.assign(pd=expit(-Z)), **space)


def _models(reads_race):
    table = X.assign(race=RACE)[["income", "race", "debt", "ltv"]]
    labels = (X["income"] > 0) & ((RACE == 1) | (not reads_race))

    def tree(inputs):
        return vs.wrap(DecisionTreeClassifier(max_depth=2).fit(inputs, labels), True)

    def function(rows):
        return (rows["income"] > 0) & ((rows["race"] == 1) | (not reads_race))

    return table, labels, [tree(table), tree(table.to_numpy()), vs.wrap(function, True)]


@pytest.mark.parametrize("reads_race", [False, True])
def test_a_group_is_published_only_if_the_model_reads_it(reads_race):
    table, labels, models = _models(reads_race)
    for model in models:
        population = bound(model, table, groups="race")
        assert ("race" in population.decisions.features) == reads_race
        np.testing.assert_array_equal(population.table.favourable, labels)
    assert "race" not in bound(FUNCTION, table, groups="race").decisions.features


@pytest.mark.parametrize("knocked_out", [1.0, 0.0, 0.999])
@pytest.mark.parametrize("limit", [1.5, 3.0])
def test_a_knock_out_rule_in_exported_scores_keeps_its_column(knocked_out, limit):
    assert without_distance(bound(SCORES, X.assign(pd=expit(-Z).round(4)))) == ["ltv"]
    ltv = X["ltv"].mask(X.index == Z.abs().argmin(), 3.5)
    table = X.assign(ltv=ltv, pd=expit(-Z).mask(ltv > limit, knocked_out))
    assert without_distance(bound(SCORES, table)) == []


def test_a_dominant_feature_is_no_copy_of_the_scores():
    bureau = RNG.normal(680, 60, 800).round()
    table = X.assign(bureau_score=bureau, pd=expit((680 - bureau) / 20 - 0.1 * Z))
    assert "bureau_score" in bound(SCORES, table).decisions.features
    with pytest.raises(vs.VsexploreError, match="'bureau_score' looks like a copy of the scores"):
        bound(SCORES, table.assign(income=bureau + RNG.normal(0, 60, 800)))
