"""Libraries x wrappers x column orders x a round trip through CSV, against each one's `predict`."""

import functools
import warnings

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import vsexplore as vs
from vsexplore.adapters.files import load_estimator
from vsexplore.binding.population import bind

NUMBERS, TEXT = ["income", "debt ratio"], ["branch", "zone", "housing"]


def _applicants(n=400):
    """Categories that a CSV turns into numbers, strips of a zero, and takes for missing."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.normal(size=n).round(3),
            "branch": rng.choice(["10", "20", "30"], n),
            "debt ratio": rng.normal(size=n).round(3),
            "zone": rng.choice(["01", "02", "11"], n),
            "housing": rng.choice(["own", "Rent", "NA"], n),
        }
    )
    risk = table["debt ratio"] - 2 * table["income"] + rng.logistic(size=n) - 2
    risk += 2 * (table[TEXT] == ["20", "01", "NA"]).sum(axis=1)
    return table, (risk > 0).to_numpy(dtype=int)


PLAIN, Y = _applicants()
TYPED = PLAIN.astype(dict.fromkeys(TEXT, "category"))


def encoded(encoder, final):
    return make_pipeline(make_column_transformer((encoder, TEXT), remainder="passthrough"), final)


def light(**options):
    return lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1, **options)


def cat(**options):
    quiet = {"silent": True, "thread_count": 1, "allow_writing_files": False}
    return catboost.CatBoostClassifier(15, 0.5, cat_features=tuple(TEXT), **quiet, **options)


def behind_columns():
    columns = make_column_transformer(("passthrough", [*TEXT, *NUMBERS]))
    return make_pipeline(columns.set_output(transform="pandas"), light())


def ignoring():
    return OneHotEncoder(handle_unknown="ignore")


# Each with the table that it is fitted on, and the class that applicants assume.
LIBRARIES = {
    "logistic": (lambda: encoded(ignoring(), LogisticRegression()), PLAIN, "linear"),
    "forest": (
        lambda: encoded(OrdinalEncoder(), RandomForestClassifier(5, random_state=0)),
        PLAIN,
        "tree",
    ),
    "histogram": (lambda: HistGradientBoostingClassifier(max_iter=15), TYPED, "tree"),
    "lightgbm": (light, TYPED, "tree"),
    "lightgbm behind columns": (behind_columns, TYPED, "tree"),
    "xgboost": (
        lambda: xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1),
        TYPED,
        "tree",
    ),
    "catboost": (cat, PLAIN, "tree"),
    "ebm": (
        lambda: ExplainableBoostingClassifier(
            feature_types=["nominal" if name in TEXT else "continuous" for name in PLAIN],
            outer_bags=1,
            interactions=0,
            max_rounds=30,
            learning_rate=0.2,
            n_jobs=1,
        ),
        PLAIN,
        "scorecard",
    ),
    "binning": (
        lambda: make_pipeline(
            BinningProcess(list(PLAIN), max_n_prebins=5, categorical_variables=TEXT),
            LogisticRegression(),
        ),
        PLAIN,
        "scorecard",
    ),
}


class Cap(TransformerMixin, BaseEstimator):
    """A first step of the user's own, which records no names."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.assign(income=X["income"].clip(-10, 10))


WRAPPERS = {
    "bare": lambda model, _: model,
    "passthrough": lambda model, _: Pipeline([("skip", "passthrough"), ("model", model)]),
    "own step": lambda model, _: make_pipeline(Cap(), model),
    "resampled": lambda model, _: make_resampling_pipeline(
        RandomUnderSampler(random_state=0), FrozenEstimator(model)
    ),
    "search": lambda model, _: GridSearchCV(model, {}, cv=2),
    "fixed": lambda model, _: FixedThresholdClassifier(FrozenEstimator(model), threshold=0.3),
    "tuned": lambda model, _: TunedThresholdClassifierCV(model, cv="prefit", refit=False),
    "calibrated": lambda model, _: CalibratedClassifierCV(model, cv=2),
    "voting": lambda model, _: VotingClassifier([("only", FrozenEstimator(model))], voting="soft"),
    "nested": lambda model, _: FrozenEstimator(
        make_pipeline(CalibratedClassifierCV(FrozenEstimator(model))).fit(_, Y)
    ),
}


@functools.cache
def fitted(library, wrapper="bare"):
    make, table, _ = LIBRARIES[library]
    with warnings.catch_warnings(action="ignore"):
        if wrapper == "bare":
            return make().fit(table, Y)
        inner = make() if wrapper in ("passthrough", "own step") else fitted(library)
        return WRAPPERS[wrapper](inner, table).fit(table, Y)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The same applicants, as they may reach us."""
    path = tmp_path_factory.mktemp("libraries") / "applicants.csv"
    PLAIN.to_csv(path, index=False)
    sloppy = PLAIN.assign(housing=PLAIN["housing"].str.upper() + " ", zone=" " + PLAIN["zone"])
    return {
        "reversed": TYPED.iloc[:, ::-1],
        "read by us": vs.read_table(path).iloc[:, [2, 0, 4, 1, 3]],
        "read by pandas": pd.read_csv(path).iloc[:, [1, 2, 3, 4, 0]].assign(unused=1.0),
        "sloppy": sloppy.rename(columns=str.upper),
    }


def assert_decides_as(model, expected, tables):
    assert 0.1 < expected.mean() < 0.9
    for name, table in tables.items():
        assert np.array_equal(model.margin(table) >= 0, expected), name
    some = ((PLAIN["branch"] != "10") & (PLAIN["housing"] != "own")).to_numpy()
    assert np.array_equal(model.margin(tables["read by pandas"][some]) >= 0, expected[some])


@pytest.mark.parametrize(
    "wrapper",
    [
        name if name in ("bare", "own step") else pytest.param(name, marks=pytest.mark.slow)
        for name in WRAPPERS
    ],
)
@pytest.mark.parametrize("library", LIBRARIES)
def test_no_decision_differs_from_predict(library, wrapper, tables):
    estimator, (_, table, kind) = fitted(library, wrapper), LIBRARIES[library]
    expected = estimator.predict(table) == 0
    assert_decides_as(vs.wrap(estimator, 0), expected, tables)
    bound = bind(vs.wrap(estimator, 0), tables["read by pandas"], vs.FeatureSpace())
    assert np.array_equal(bound.table.favourable, expected)
    assert kind in str(bound.model_class) and set(bound.encoding.columns) == set(PLAIN)


@pytest.mark.parametrize("wrapper", ["bare", "nested"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_value_that_the_model_never_saw_is_listed(library, wrapper):
    table = PLAIN.assign(housing=PLAIN["housing"].mask(PLAIN.index == 7, "boat"))
    with pytest.raises(vs.VsexploreError, match=r"'housing' holds unknown categories: 'boat'\."):
        vs.wrap(fitted(library, wrapper), 0).margin(table)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_cut_off_applies_to_the_models_own_probability(library, tables):
    expected = fitted(library).predict_proba(LIBRARIES[library][1])[:, 1] < 0.3
    assert_decides_as(vs.wrap(fitted(library), 0, cutoff=0.3), expected, tables)


def test_an_optbinning_scorecard(tables):
    bins = BinningProcess(list(PLAIN), max_n_prebins=5, categorical_variables=TEXT)
    card = Scorecard(bins, LogisticRegression()).fit(PLAIN, Y)
    assert_decides_as(vs.wrap(card, 0), card.predict(PLAIN) == 0, tables)
    bound = bind(vs.wrap(card, 0), tables["read by us"], vs.FeatureSpace())
    assert bound.model_class.depth == 1


@pytest.mark.parametrize(
    ("library", "name", "save"),
    [
        ("lightgbm", "m.txt", lambda model, path: model.booster_.save_model(path)),
        ("xgboost", "m.json", lambda model, path: model.save_model(path)),
        ("xgboost", "m.ubj", lambda model, path: model.get_booster().save_model(path)),
        ("catboost", "m.cbm", lambda model, path: model.save_model(str(path))),
    ],
)
def test_boosters_files(library, name, save, tables, tmp_path):
    save(fitted(library), tmp_path / name)
    model = vs.wrap(load_estimator(tmp_path / name), 0)
    assert_decides_as(model, fitted(library).predict(LIBRARIES[library][1]) == 0, tables)
    assert str(bind(model, tables["read by us"], vs.FeatureSpace()).model_class) == "tree ensembles"


def test_catboost_with_one_hot_columns_and_a_threshold_of_its_own(tables):
    model = cat(one_hot_max_size=3).fit(PLAIN, Y)
    model.set_probability_threshold(0.3)
    assert_decides_as(vs.wrap(model, 1), model.predict(PLAIN) == 1, tables)
    gaps = model.predict_proba(PLAIN)[:, 1] - 0.3
    np.testing.assert_allclose(vs.wrap(model, 1).margin(PLAIN), gaps)
    with pytest.raises(vs.VsexploreError, match="'boat'"):
        vs.wrap(model, 1).margin(pd.concat([PLAIN, PLAIN[:1].assign(housing="boat")]))


@pytest.mark.parametrize("seed", range(3))
def test_small_catboost_models_that_count_some_columns_only_in_combination(seed, tables):
    model = catboost.CatBoostClassifier(
        2,
        0.5,
        model_size_reg=0,
        cat_features=TEXT,
        random_seed=seed,
        silent=True,
        allow_writing_files=False,
    ).fit(PLAIN, Y)
    gaps = model.predict_proba(PLAIN)[:, 1] - 0.5
    np.testing.assert_allclose(vs.wrap(model, 1).margin(tables["read by pandas"]), gaps)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("final", "kind"),
    [(LogisticRegression(), "linear"), (RandomForestClassifier(5, random_state=0), "tree")],
)
def test_onnx_sessions_and_files(final, kind, zipmap, tables, tmp_path):
    table = PLAIN.astype(dict.fromkeys(NUMBERS, "float32") | dict.fromkeys(TEXT, object))
    original = encoded(ignoring(), final).fit(table, np.where(Y, "bad", "good"))
    content = to_onnx(original, table[:1], options={"zipmap": zipmap}).SerializeToString()
    (tmp_path / "m.onnx").write_bytes(content)
    for source in (onnxruntime.InferenceSession(content), load_estimator(tmp_path / "m.onnx")):
        assert_decides_as(vs.wrap(source, "good"), original.predict(table) == "good", tables)
    model = vs.wrap(source, "good", cutoff=0.3)
    assert_decides_as(model, original.predict_proba(table)[:, 0] < 0.3, tables)
    assert kind in str(bind(model, tables["read by us"], vs.FeatureSpace()).model_class)
    with pytest.raises(vs.VsexploreError, match="'boat'"):
        model.margin(PLAIN.assign(housing="boat"))


def test_an_onnx_network_with_one_input():
    from onnx import TensorProto, helper, numpy_helper

    weights = np.float32([[0.01], [-0.02]])
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w", "b"], ["y"])],
        "small logits",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.float32([0.01]), "b")],
    )
    content = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    session = onnxruntime.InferenceSession(content.SerializeToString())
    model = vs.wrap(session, 1, columns=NUMBERS)
    expected = PLAIN[NUMBERS].to_numpy() @ weights[:, 0] + 0.01 >= 0
    assert np.array_equal(model.margin(PLAIN.iloc[:, ::-1]) >= 0, expected)
    assert (model.margin(PLAIN[expected]) >= 0).all()


@pytest.mark.parametrize("library", ["logistic", "lightgbm", "xgboost", "catboost"])
def test_approve_against_refer_and_decline(library, tables):
    make, table, _ = LIBRARIES[library]
    estimator = make().fit(table, Y + (Y & (PLAIN["income"] < -0.5)))
    chances, labels = estimator.predict_proba(table), estimator.predict(table).ravel()
    assert set(labels) == {0, 1, 2}
    assert_decides_as(vs.wrap(estimator, 0), labels == 0, tables)
    assert_decides_as(vs.wrap(estimator, 0, 0.7), chances[:, 0] >= 0.7, tables)
    assert_decides_as(vs.wrap(estimator, 0, cutoff=0.4), chances[:, 1:].sum(1) < 0.4, tables)


def test_missing_categories_behind_an_imputer_or_as_a_category():
    gaps = PLAIN.assign(housing=PLAIN["housing"].replace("NA", None))
    for encoder in (ignoring(), make_pipeline(SimpleImputer(strategy="most_frequent"), ignoring())):
        estimator = encoded(encoder, LogisticRegression()).fit(gaps, Y)
        for table in (gaps, PLAIN):
            accepted = vs.wrap(estimator, 0).margin(table) >= 0
            assert np.array_equal(accepted, estimator.predict(gaps) == 0)


def test_lightgbm_with_an_ordered_category():
    table = PLAIN[NUMBERS].assign(grade=pd.Categorical(PLAIN["branch"].astype(int), ordered=True))
    estimator = light().fit(table, Y)
    accepted = vs.wrap(estimator, 0).margin(table.astype({"grade": int})) >= 0
    assert np.array_equal(accepted, estimator.predict(table) == 0)


def test_two_spellings_of_a_category_are_no_distance_apart():
    sloppy = PLAIN.assign(housing=PLAIN["housing"].mask(PLAIN.index < 50, PLAIN["housing"] + " "))
    model, space = vs.wrap(fitted("lightgbm"), 0), vs.FeatureSpace()
    points = [bind(model, table, space).table.points for table in (PLAIN, sloppy)]
    np.testing.assert_array_equal(*points)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost", "forest"])
def test_clones_fit_a_table_from_a_file(library, tables):
    bound = bind(vs.wrap(fitted(library), 0), tables["read by pandas"], vs.FeatureSpace(), "clones")
    evidence = bound.table.evidence(np.arange(len(PLAIN)) < 40)
    draws = vs.Retrain(3).sample(vs.Problem(evidence, bound.model_class, np.empty(0)), 0)
    assert draws.diagnostics.n_draws >= 2
    assert (draws.accepts(evidence.points) == evidence.favourable[:, None]).all()
