"""Boosters from each entry point of their libraries, and what their clones keep."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit

import vsexplore as vs
from vsexplore.adapters.files import load_estimator
from vsexplore.binding.population import bind
from vsexplore.models.clones import fresh_clone

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["income", "debt", "age"])
Y = (RNG.random(400) < expit(X["debt"] - 2 * X["income"] + 2 * X["age"] ** 2 - 2)).astype(int)
SIGNS = [-1, 1, 0]
CAT = {"iterations": 8, "silent": True, "allow_writing_files": False, "thread_count": 1}
LIGHT, EXTREME = {"verbose": -1, "n_jobs": 1}, {"objective": "binary:logistic", "n_jobs": 1}


def assert_decides_by(model, risk, table=X, favourable=0):
    wrapped = vs.wrap(model, favourable, cutoff=0.45)
    population = bind(wrapped, table.iloc[:, ::-1], vs.FeatureSpace())
    assert 0.1 < population.table.favourable.mean() < 0.9
    np.testing.assert_allclose(population.table.margins, 0.45 - risk, atol=1e-6)
    assert str(population.model_class) == "tree ensembles"


def test_catboosts_train_and_its_sums_of_models():
    table = X.assign(zone=np.where(Y ^ (X["debt"] > 1), "north", "south"))
    pool = catboost.Pool(table, np.where(Y, "default", "repaid"), cat_features=["zone"])
    trained = catboost.train(pool, CAT | {"loss_function": "Logloss"})
    for model in (trained, catboost.sum_models([trained, trained], [0.5, 1])):
        risk = model.predict(table, prediction_type="Probability")[:, 0]
        assert_decides_by(model, risk, table, "repaid")
        labels = model.predict(table, prediction_type="Class")
        np.testing.assert_array_equal(
            vs.wrap(model, "repaid").margin(table) >= 0, labels == "repaid"
        )
    with pytest.raises(vs.VsexploreError, match="not a fitted classifier"):
        vs.wrap(catboost.CatBoost(), 0)


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMModel(n_estimators=8, objective="binary", **LIGHT),
        lightgbm.LGBMRegressor(n_estimators=8, objective="cross_entropy", **LIGHT),
        xgboost.XGBModel(n_estimators=8, **EXTREME),
        xgboost.XGBRegressor(n_estimators=8, objective="reg:logistic", n_jobs=1),
    ],
)
def test_estimators_that_give_a_probability_by_predict(estimator):
    assert_decides_by(estimator.fit(X, Y), estimator.predict(X))


def test_a_regressors_file_and_a_regression_that_is_no_probability(tmp_path):
    fitted = xgboost.XGBRegressor(n_estimators=8, **EXTREME).fit(X, Y)
    fitted.save_model(tmp_path / "m.json")
    assert_decides_by(load_estimator(tmp_path / "m.json"), fitted.predict(X))
    for plain in (xgboost.XGBRegressor(n_estimators=2), lightgbm.LGBMRegressor(**LIGHT)):
        with pytest.raises(vs.VsexploreError, match="its objective, reg"):
            vs.wrap(plain.fit(X, Y), 0).margin(X)


def test_the_folds_of_a_cross_validation_are_no_one_model():
    options = LIGHT | {"objective": "binary"}
    folds = lightgbm.cv(options, lightgbm.Dataset(X, Y), 2, nfold=2, return_cvbooster=True)
    with pytest.raises(vs.VsexploreError, match="Wrap one of its boosters"):
        vs.wrap(folds["cvbooster"], 0)


def light(**options):
    return lightgbm.train(LIGHT | {"objective": "binary"} | options, lightgbm.Dataset(X, Y), 10)


def extreme(**options):
    return xgboost.train(EXTREME | options, xgboost.DMatrix(X, Y), 10)


def refitted_risk(model):
    """That of a clone which has learnt the outcomes, as a function of the table."""
    recipe = bind(vs.wrap(model, 0), X, vs.FeatureSpace(), "clones").model_class.estimator
    clone = fresh_clone(recipe, np.random.default_rng(0), False).fit(X, Y)
    return lambda rows: clone.predict_proba(rows)[:, 1]


def signs_of(risk):
    """By brute force: 1 or -1 for a column along which the risk never turns, and else 0."""
    signs = []
    for name in X:
        steps = np.diff([risk(X[:40].assign(**{name: x})) for x in np.linspace(-3, 3, 20)], axis=0)
        signs.append(int(steps.min() >= 0) - int(steps.max() <= 0))
    return signs


CONSTRAINED = {
    "m.txt": lambda: light(mc=SIGNS),
    "m.json": lambda: extreme(monotone_constraints={"income": -1, "debt": 1}),
    "dart.json": lambda: extreme(monotone_constraints=tuple(SIGNS), booster="dart"),
    "m.ubj": lambda: xgboost.XGBClassifier(
        n_estimators=10, monotone_constraints=tuple(SIGNS), n_jobs=1
    ).fit(X, Y),
    "m.cbm": lambda: catboost.train(
        catboost.Pool(X, Y), CAT | {"loss_function": "Logloss", "monotone_constraints": SIGNS}
    ),
}


@pytest.mark.parametrize("name", CONSTRAINED)
def test_clones_of_a_booster_and_of_its_file_are_monotone_where_it_is(name, tmp_path):
    booster = CONSTRAINED[name]()
    booster.save_model(str(tmp_path / name))
    for model in (booster, load_estimator(tmp_path / name)):
        assert signs_of(refitted_risk(model)) == SIGNS


def test_clones_of_a_booster_without_constraints_have_none(tmp_path):
    extreme().save_model(tmp_path / "m.json")
    for model in (light(), extreme(), load_estimator(tmp_path / "m.json")):
        assert signs_of(refitted_risk(model)) == [0, 0, 0]


def test_a_clone_that_learns_the_same_outcomes_is_the_same_booster():
    booster = light(max_leaf=5, eta=0.3, interaction_constraints=[[0, 1], [2]], mc=SIGNS)
    np.testing.assert_allclose(refitted_risk(booster)(X), booster.predict(X))
    booster = extreme(max_depth=2, eta=0.1, interaction_constraints=[["income", "debt"], ["age"]])
    np.testing.assert_allclose(refitted_risk(booster)(X), booster.inplace_predict(X), rtol=1e-6)
