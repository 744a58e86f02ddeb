"""Categories that a file or a wrapping could carry to the model as something else."""

import pickle
import zlib

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from category_encoders import TargetEncoder, WOEEncoder
from feature_engine import encoding
from optbinning import BinningProcess
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import vsexplore as vs
from vsexplore.binding.population import bind


def case(categories):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.normal(size=(400, 2)).round(3), columns=["income", "debt"], dtype="float32"
    )
    codes = rng.integers(len(categories), size=400)
    risk = X["debt"] - X["income"] + 3 * (codes % 2) - 1.5 + rng.logistic(size=400) / 2
    return X.assign(kind=np.array(categories, dtype=object)[codes]), (risk > 0).astype(int)


def bound(model, table):
    return bind(vs.wrap(model, 0), table, vs.FeatureSpace())


def assert_decides(model, table, labels):
    np.testing.assert_array_equal(bound(model, table).table.favourable, np.ravel(labels) == 0)


def on(columns, *steps):
    return make_column_transformer((make_pipeline(*steps), columns), remainder="passthrough")


def one_hot(columns, *before):
    return on(columns, *before, OneHotEncoder(handle_unknown="ignore"))


def light(X, y, **options):
    return lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(X, y, **options)


@pytest.mark.parametrize(
    "categories", [["1.1", "1.10", "2"], ["1", "01", "2"], ["None", "NA", "x"]]
)
def test_categories_that_a_file_has_merged_are_refused(categories, tmp_path):
    X, y = case(categories)
    model = light(typed := X.astype({"kind": "category"}), y)
    X.to_csv(path := tmp_path / "table.csv", index=False)
    with pytest.raises(vs.VsexploreError, match=r"'kind'.*(text=|vs.read_table)"):
        bound(model, pd.read_csv(path))
    assert_decides(model, vs.read_table(path, text=["kind"]), model.predict(typed))


def test_an_ordered_category_is_not_taken_for_a_column_of_codes():
    X, y = case([1, 2, 3, 4])
    X = X.assign(kind=pd.Categorical(X["kind"].astype(int), ordered=True), region=1 + X.index % 3)
    model = light(X, y, categorical_feature=["region"])
    assert_decides(model, X, model.predict(X))
    with pytest.raises(vs.VsexploreError, match="category dtype"):
        bound(model, X.astype({"kind": int}))


def test_an_onnx_imputer_keeps_its_encoders_categories():
    X, y = case(["10", "20", "30", ""])
    imputer = SimpleImputer(missing_values="", strategy="most_frequent")
    X = X.astype({"kind": object})
    model = make_pipeline(one_hot(["kind"], imputer), LogisticRegression()).fit(X, y)
    session = onnxruntime.InferenceSession(to_onnx(model, X[:1]).SerializeToString())
    assert_decides(session, X.assign(kind=pd.to_numeric(X["kind"])), model.predict(X))
    with pytest.raises(vs.VsexploreError, match="unknown categories: 'boat'"):
        bound(session, X.assign(kind="boat"))


@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(make_pipeline(one_hot([2]), LogisticRegression()), 3, random_state=0),
        make_pipeline(
            on(["kind"], SimpleImputer(strategy="most_frequent", add_indicator=True)),
            one_hot([0]),
            LogisticRegression(),
        ),
        make_pipeline(
            make_column_transformer(
                (BinningProcess(["kind", "income"], max_n_prebins=5), ["income", "kind"])
            ),
            LogisticRegression(),
        ),
    ],
    ids=["bagging", "indicator", "binning by name"],
)
def test_categories_are_followed_through_stock_steps(model):
    X, y = case(["own", "rent", "free", np.nan])
    labels = model.fit(X, y).predict(X)
    assert_decides(model, X.assign(kind=X["kind"].str.upper()), labels)
    with pytest.raises(vs.VsexploreError, match="unknown categories: 'boat'"):
        bound(model, X.assign(kind="boat"))


@pytest.mark.parametrize("one_hot_max_size", [2, 10])
def test_catboost_gets_its_own_letter_case_or_none(one_hot_max_size):
    def fitted(categories):
        X, y = case(categories)
        options = {"one_hot_max_size": one_hot_max_size, "allow_writing_files": False}
        model = catboost.CatBoostClassifier(20, 0.5, cat_features=["kind"], silent=True, **options)
        return model.fit(X, y), X.assign(kind=X["kind"].str.upper()), model.predict(X)

    assert_decides(*fitted(["DebtCon", "HomeImp", "ProfExe", "Other"]))
    for categories in (["aBcD", "eFgH", "Other"], ["aBcD", "eFgH", "iJkL"]):
        with pytest.raises(vs.VsexploreError, match="unknown categories"):
            bound(*fitted(categories)[:2])


def test_a_booster_is_assumed_to_have_the_form_that_it_has():
    X, y = case([1.0, 2.0])
    X = X.astype(float)
    linear = xgboost.XGBClassifier(booster="gblinear", n_estimators=10).fit(X, y)
    stumps = lightgbm.LGBMClassifier(max_depth=1, verbose=-1).fit(X, y)
    for model in (linear, linear.get_booster()):
        assert_decides(model, X, linear.predict(X))
        assert "linear" in str(bound(model, X).model_class)
    depths = [bound(m, X).model_class.depth for m in (stumps, stumps.booster_, light(X, y))]
    assert depths == [1, 1, 3]


def test_an_ordered_category_whose_values_are_its_codes_in_another_order():
    X, y = case([3, 2, 1, 0])
    X = X.assign(kind=pd.Categorical(X["kind"], [3, 2, 1, 0], ordered=True), channel=X.index % 4)
    model = light(X, y, categorical_feature=["channel"])
    assert_decides(model, X, model.predict(X))
    with pytest.raises(vs.VsexploreError, match="category dtype"):
        bound(model, X.astype({"kind": int}))


@pytest.mark.parametrize("grow_policy", ["SymmetricTree", "Depthwise", "Lossguide"])
def test_catboost_gets_its_padding_back_under_any_grow_policy(grow_policy):
    X, y = case(["MORTGAGE  ", "OWN       ", "RENT      ", "FAMILIAL  "])
    options = {"grow_policy": grow_policy, "one_hot_max_size": 10, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(20, 0.5, cat_features=["kind"], silent=True, **options)
    labels = model.fit(X, y).predict(X)
    assert_decides(model, X.assign(kind=X["kind"].str.strip()), labels)


@pytest.mark.parametrize("cities", [["Bern", "Genève", "Zug", "Zürich"], ["Киев", "Рига", "Баку"]])
def test_xgboost_with_accents(cities):
    X, y = case(cities)
    typed = X.astype({"kind": "category"})
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True).fit(typed, y)
    for table in (typed, X):
        assert_decides(model, table, model.predict(typed))
    with pytest.raises(vs.VsexploreError, match="all the categories of fitting"):
        bound(model, X[X["kind"] != cities[0]])


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    "ensemble",
    [
        VotingClassifier([("a", LogisticRegression())], voting="soft", flatten_transform=False),
        BaggingClassifier(LogisticRegression(), 3, random_state=0),
    ],
)
def test_an_onnx_ensemble_has_its_own_labels_and_not_its_members(ensemble, zipmap):
    X, y = case([0.0, 1.0])
    values = X.to_numpy("float32")
    graph = to_onnx(ensemble.fit(values, y + 1), values[:1], options={"zipmap": zipmap})
    model = vs.wrap(onnxruntime.InferenceSession(graph.SerializeToString()), 1, cutoff=0.3)
    expected = ensemble.predict_proba(values)[:, 1] < 0.3
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.margin(values) >= 0, expected)


ENCODERS = {
    "woe": lambda: WOEEncoder(cols=["kind"]),
    "target, in a branch": lambda: on(["kind"], TargetEncoder(cols=["kind"])),
    "one-hot": lambda: encoding.OneHotEncoder(variables=["kind"], ignore_format=True),
}


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(
    ("fitted_on", "given"),
    [
        (["10", "20", "30"], [10, 20, 30]),
        (["01", "02", "03"], [1, 2, 3]),
        (["1.10", "1.20", "1.30"], [1.1, 1.2, 1.3]),
        (["a", "None", "b"], ["a", np.nan, "b"]),
        ([10, 20, 30], ["10", "20", "30"]),
        (["MORTGAGE", "OWN     ", "FAMILIAL"], ["MORTGAGE", "OWN", "FAMILIAL"]),
    ],
    ids=lambda values: repr(values[1]),
)
def test_any_encoder_that_was_fitted_on_another_spelling_is_caught(encoder, fitted_on, given):
    X, y = case(fitted_on)
    X = X.infer_objects()
    model = make_pipeline(ENCODERS[encoder](), LogisticRegression()).fit(X, y)
    population = bind(vs.wrap(model, 0), X, vs.FeatureSpace(categorical=["kind"]), "linear")
    np.testing.assert_array_equal(population.table.favourable, model.predict(X) == 0)
    table = X.assign(kind=X["kind"].map(dict(zip(fitted_on, given, strict=True))))
    for attempt in (lambda: bound(model, table), lambda: vs.wrap(model, 0).margin(table)):
        with pytest.raises(
            vs.VsexploreError, match=r"'kind', the model takes .* never saw|contain NaN"
        ):
            attempt()


@pytest.mark.parametrize(
    "rule",
    [
        lambda kind: kind == "B",
        lambda kind: kind <= "B",
        lambda kind: kind.map(lambda text: zlib.crc32(text.encode()) % 3),
        lambda kind: kind.map({"A": 1, "B": 0}).fillna(0),
        lambda kind: kind.str.lower().str.startswith("a"),
    ],
)
def test_a_functions_ordinary_use_of_text_raises_no_question(rule):
    X, _ = case(["A", "B", "C"])
    model = vs.wrap(lambda rows: rows["income"] + rule(rows["kind"]), 1, output="logit")
    accepted = bind(model, X, vs.FeatureSpace()).table.favourable
    np.testing.assert_array_equal(accepted, X["income"] + rule(X["kind"]) >= 0)


def test_a_rule_on_a_rare_code_is_caught_too():
    X, _ = case(list(range(60)))
    model = vs.wrap(lambda rows: rows["income"] - 9 * (rows["kind"] == "57"), 1, output="logit")
    with pytest.raises(vs.VsexploreError, match=r"takes 57 as .* but knows '57'"):
        model.margin(X.infer_objects())


def test_recorded_decisions_settle_a_question_of_spelling():
    X, _ = case(["Own", "rent"])
    model = vs.wrap(lambda rows: rows["income"] + (rows["kind"] == "own"), 1, output="logit")
    with pytest.raises(vs.VsexploreError, match="confirm it with decisions="):
        bind(model, X, vs.FeatureSpace())
    logged = X.assign(made=np.where(X["income"] >= 0, "approved", "declined"))
    assert bind(model, logged, vs.FeatureSpace(), recorded="made").checked_against == "made"


def test_a_step_that_only_resembles_a_known_one_is_called_as_it_is():
    class ResemblingEncoder(BaseEstimator):
        def fit(self, X, y=None):
            self.feature_names_in_, self.n_features_in_ = np.array(X.columns), X.shape[1]
            self.transformers_, self.categories_ = {"kind": None}, {"kind": 3}
            return self

        def transform(self, X):
            return X.assign(kind=X["kind"] == "own")

    X, y = case(["own", "rent"])
    model = make_pipeline(ResemblingEncoder(), LogisticRegression()).fit(X, y)
    assert_decides(model, X.iloc[:, ::-1], model.predict(X))
