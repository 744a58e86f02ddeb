"""Models whose columns are not just those that they name: converted ones, and segmented ones."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import vsexplore as vs
from vsexplore.binding.population import bind

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)).astype("float32"), columns=["income", "debt"])
X["segment"] = pd.Series(RNG.choice(["thin", "thick"], 300), dtype=object)
Y = (RNG.logistic(size=300) < np.where(X["segment"] == "thin", 3 * X["income"], -X["debt"])) * 1
AMOUNTS = ["income", "debt"]


def converted(names):
    """A session that was fitted under these names, and its probability of 1."""
    table = X.set_axis(names, axis=1)
    columns = make_column_transformer((OneHotEncoder(), names[2:]), ("passthrough", names[:2]))
    fitted = make_pipeline(columns, LogisticRegression()).fit(table, Y)
    session = onnxruntime.InferenceSession(to_onnx(fitted, table[:1]).SerializeToString())
    return session, fitted.predict_proba(table)[:, 1]


def assert_gives(model, table, chances, features, space=None):
    population = bind(model, table, space or vs.FeatureSpace(), "linear")
    np.testing.assert_allclose(population.table.margins, chances - 0.5, atol=1e-6)
    assert set(population.encoding.columns) == set(features)


def test_onnx_inputs_are_matched_to_the_columns_that_the_converter_respelled():
    names = ["Income (£)", "30-59 days", "file.kind"]
    session, chances = converted(names)
    assert not set(names) & {each.name for each in session.get_inputs()}
    table = X.set_axis(names, axis=1).iloc[:, ::-1]
    for given in (table, table.assign(other=1.0)):
        assert_gives(vs.wrap(session, 1), given, chances, names)
        np.testing.assert_allclose(vs.wrap(session, 1).margin(given), chances - 0.5, atol=1e-6)
    assert_gives(vs.wrap(session, 1, columns=names[::-1]), table, chances, names)
    with pytest.raises(vs.VsexploreError, match="unknown categories: 'none'"):
        vs.wrap(session, 1).margin(table.assign(**{"file.kind": "none"}))


@pytest.mark.parametrize(
    ("fitted_as", "names"),
    [(["a", "b", "segment"], list(X)), (["a.b", "a b", "segment"], ["a.b", "a b", "segment"])],
)
def test_onnx_inputs_that_match_no_one_column_are_declared(fitted_as, names):
    (session, chances), table = converted(fitted_as), X.set_axis(names, axis=1).iloc[:, ::-1]
    assert_gives(vs.wrap(session, 1, columns=names), table, chances, names)
    for columns in (None, names[::-1]):
        with pytest.raises(vs.VsexploreError, match="in that order, as columns="):
            vs.wrap(session, 1, columns=columns).margin(table)


class BySegment:
    """`inputs` makes the input of each segment's model."""

    classes_ = (0, 1)

    def __init__(self, inputs, *, has_fallback):
        self.inputs = inputs
        self.models = {
            name: LogisticRegression().fit(part[AMOUNTS], Y[part.index])
            for name, part in X.groupby("segment")
        }
        if has_fallback:
            self.fallback = LogisticRegression().fit(X[AMOUNTS], Y)

    def predict_proba(self, rows):
        if hasattr(self, "fallback") and "segment" not in rows:
            return self.fallback.predict_proba(self.inputs(rows))
        return sum(
            (rows[["segment"]] == name).to_numpy() * model.predict_proba(self.inputs(rows))
            for name, model in self.models.items()
        )

    def predict(self, rows):
        return self.predict_proba(rows).argmax(axis=1)


@pytest.mark.parametrize("has_fallback", [True, False])
@pytest.mark.parametrize(
    "inputs", [lambda t: t[AMOUNTS], lambda t: t.drop(columns="segment", errors="ignore")]
)
def test_a_model_for_each_segment_gets_the_segment(inputs, has_fallback):
    fitted, table = BySegment(inputs, has_fallback=has_fallback), X.assign(other=X["debt"] ** 2)
    model, chances = vs.wrap(fitted, 1), fitted.predict_proba(X)[:, 1]
    assert_gives(model, X, chances, X)
    assert_gives(model, table, chances, X, vs.FeatureSpace(features=list(X)))
    if has_fallback:
        assert_gives(model, table.iloc[:, ::-1], chances, X)
