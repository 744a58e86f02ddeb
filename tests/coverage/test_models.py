"""Users' models and tables, through `coverage` and `find_anchors`."""

from contextlib import nullcontext
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import wrap
from vsexplore.api.coverage import coverage
from vsexplore.core import Balls
from vsexplore.coverage.anchors import find_anchors
from vsexplore.data.space import FeatureSpace, fit_space
from vsexplore.errors import VsexploreError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"income": RNG.normal(5e4, 1e4, 200), "debt": RNG.normal(3, 1, 200)}, index=range(500, 700)
)
SCORE = (X["income"] - 5e4) / 1e4 - (X["debt"] - 3) ** 2 + RNG.normal(1, 0.5, 200)
TWO = np.where(SCORE > 0, "approve", "refuse")
THREE = np.digitize(SCORE, [-0.5, 0.7])
MIXED = X.assign(
    debt=X["debt"].where(np.arange(200) % 3 > 0), home=RNG.choice(["own", "rent"], 200)
)


def mlp(**options):
    return MLPClassifier((6, 5), solver="lbfgs", max_iter=40, random_state=0, **options)


def tree():
    return DecisionTreeClassifier(max_depth=4, random_state=0)


def scaled(*steps, y=TWO):
    return make_pipeline(StandardScaler(), *steps).fit(X, y)


def encoded(classifier):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    front = make_column_transformer((numbers, ["income", "debt"]), (OneHotEncoder(), ["home"]))
    return make_pipeline(front, classifier).fit(
        MIXED, (SCORE > 0) ^ (MIXED["home"] == "own") & (SCORE < 1)
    )


def assert_anchors_hold(table, rows, predict):
    """Every anchor holds its row, and its rim has the row's label."""
    angles = np.linspace(0, 2 * np.pi, 360)
    numbers = rows[["income", "debt"]]
    mean, spread = numbers.mean().to_numpy(), numbers.std(ddof=0).to_numpy()
    for name, row in table.iterrows():
        centre = row.reindex(["centre_income", "centre_debt"]).to_numpy(float)
        own = numbers.loc[name].to_numpy()
        assert np.sqrt(np.nansum(((own - mean) / spread - centre) ** 2)) < row.anchor_radius
        rim = centre + row.anchor_radius * np.column_stack([np.cos(angles), np.sin(angles)])
        moved = rows.loc[[name] * len(angles)].copy()
        moved[["income", "debt"]] = np.where(np.isnan(rim), own, rim * spread + mean)
        assert (predict(moved) == row.label).all()


@pytest.mark.parametrize(
    ("build", "rows", "method"),
    [
        (lambda: scaled(LogisticRegression()), X, "linear"),
        (lambda: scaled(PCA(), LogisticRegression(), y=THREE), X, "linear"),
        (lambda: scaled(SVC(kernel="linear")), X, "linear"),
        (lambda: FixedThresholdClassifier(scaled(mlp()), threshold=0.8).fit(X, TWO), X, "network"),
        (lambda: scaled(tree(), y=THREE), X, "tree"),
        (lambda: scaled(mlp(), y=THREE), X, "network"),
        (lambda: tree().fit(MIXED.iloc[:, :2], TWO), MIXED.iloc[:, :2], "tree"),
        (lambda: encoded(LogisticRegression()), MIXED, "linear"),
        (lambda: encoded(tree()), MIXED, "tree"),
        (lambda: encoded(mlp()), MIXED, "network"),
    ],
)
def test_estimators_get_anchors_that_hold(build, rows, method):
    model = build()
    table = coverage(model, rows, rows=range(5))
    assert table.index.tolist() == rows.index[:5].tolist()
    assert (table["method"] == method).all()
    assert table["estimate"].isna().all()
    assert_anchors_hold(table, rows, model.predict)


@pytest.mark.parametrize("classifier", [LogisticRegression, tree, mlp])
@pytest.mark.parametrize("rule", [{"threshold": 0.9}, {"cutoff": 0.7}])
def test_a_wrapped_models_rule_is_honoured(classifier, rule):
    model = wrap(scaled(classifier()), favourable="approve", **rule)
    table = coverage(model, X, rows=5)
    assert_anchors_hold(table, X, lambda at: np.where(model.margin(at) >= 0, "approve", "refuse"))


class Bent(nn.Module):
    """Runs the layers of a plain network, but is not one."""

    def __init__(self, bend):
        super().__init__()
        self.first, self.last, self.bend = nn.Linear(2, 2), nn.Linear(2, 1), bend

    def forward(self, x):
        return self.bend(self, x)


@pytest.mark.parametrize(
    "build",
    [
        lambda: RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, TWO),
        lambda: scaled(mlp(activation="tanh")),
        lambda: scaled(PCA(), tree()),
        lambda: scaled(SVC(kernel="linear"), y=THREE),
        lambda: scaled(MinMaxScaler(clip=True), LogisticRegression()),
        lambda: scaled(FunctionTransformer(lambda z: z.clip(-1e9, 1e9)), LogisticRegression()),
        lambda: Bent(lambda m, x: m.last(m.first(x).relu().clamp(max=1e12))),
        lambda: Bent(lambda m, x: m.last(m.first(x).relu() + x)),
    ],
)
def test_what_may_bend_is_a_black_box(build):
    table = coverage(build(), X, rows=2)
    assert (table["method"] == "black box").all()
    assert (table[["lower", "centred", "anchor_radius"]] == 0).all(axis=None)


def test_a_threshold_on_the_decision_function_moves_the_boundary():
    options = {"threshold": 0.51, "response_method": "decision_function"}
    model = scaled(FixedThresholdClassifier(LogisticRegression(), **options))
    table, length = coverage(model, X, rows=range(5)), np.linalg.norm(model[-1].estimator_.coef_)
    assert (table["method"] == "linear").all()
    np.testing.assert_allclose(
        table["centred"], abs(model.decision_function(X[:5]) - 0.51) / length
    )


def test_a_structure_that_the_model_contradicts_is_dropped():
    model = LogisticRegression().fit(X, TWO)
    model.predict = lambda rows: np.where(model.decision_function(rows) > 0.05, "refuse", "approve")
    assert (coverage(model, X, rows=2)["method"] == "black box").all()


def test_a_module_is_read_without_its_dropout():
    layers = [nn.Linear(2, 2), nn.ReLU(), nn.Dropout(), nn.Linear(2, 1), nn.Sigmoid()]
    layers[0].weight.data, layers[0].bias.data = torch.tensor([[1.0, 0], [-1, 0]]), torch.zeros(2)
    layers[3].weight.data, layers[3].bias.data = -torch.ones(1, 2), torch.tensor([2.0])
    # The label is 1 on the slab |x| <= 2 - logit(threshold).
    model = wrap(nn.Sequential(*layers), favourable=1, threshold=1 / (1 + np.exp(-1)))
    row = coverage(model, [[0.0, 0.0]], space=FeatureSpace(scale="none")).iloc[0]
    assert row.method == "network"
    assert 0.999 < row.lower <= 1 <= row.upper < 1.2


def test_units_come_from_the_whole_table_and_the_space():
    model = LinearModel({"income": 1.0, "debt": -1e4}, bias=-2e4)
    margin = np.abs(model.margin(X))[[7, 3]]
    slope = np.hypot(X["income"].std(ddof=0), 1e4 * X["debt"].std(ddof=0))
    assert coverage(model, X, rows=[7, 3])["centred"].tolist() == pytest.approx(margin / slope)
    held = coverage(
        model, X, rows=[7, 3], space=FeatureSpace(immutable=["debt"], steps={"income": 100})
    )
    assert held["centred"].tolist() == pytest.approx(margin / 100)
    assert "centre_debt" not in held


def test_a_row_with_nothing_to_move_is_unknown():
    table = coverage(encoded(tree()), MIXED, rows=[0, 1], space=FeatureSpace(immutable=["income"]))
    assert table["kind"].iloc[0] == "unknown"
    assert table["lower"].iloc[0] == 0 < table["lower"].iloc[1]


def test_a_functions_scores_are_not_taken_for_labels_or_probabilities():
    row = coverage(lambda at: 1 - (at**2).sum(axis=1), [[0, 0]], space=FeatureSpace("none")).iloc[0]
    assert 1 <= row.upper < 1.1


def test_a_steep_probability_is_not_taken_for_many_labels():
    def chance(at):
        return np.clip(0.5 + 50 * (1 - np.linalg.norm(at, axis=1)), 0, 1)

    assert coverage(chance, [[0.0, 0.0]])["upper"].iloc[0] >= 1


def test_a_point_without_an_answer_is_no_witness():
    table = coverage(lambda at: 2 - np.sqrt(1 - (at**2).sum(axis=1)), [[0.0, 0.0]])
    assert table["kind"].tolist() == ["unknown"]


def test_a_rows_result_does_not_depend_on_the_other_rows_covered():
    model = scaled(SVC())
    pd.testing.assert_frame_equal(coverage(model, X, rows=[4]), coverage(model, X, rows=[9, 4])[1:])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LogisticRegression(), {}, "not a fitted classifier"),
        (LinearRegression().fit(X, SCORE), {}, "not a fitted classifier"),
        ("model.skops", {}, "takes a fitted classifier"),
        (Scores("debt", cutoff=3, favourable="below"), {}, "exported scores"),
        (lambda at: np.ones(3, dtype=bool), {}, "one label each"),
        (LinearModel([1, 1]), {"rows": 0}, "at least 1"),
        (LinearModel([1, 1]), {"rows": [200]}, "from 0 to 199"),
        (LinearModel([1, 1]), {"space": "none"}, "must be a FeatureSpace"),
        (LinearModel([1, 1]), {"space": FeatureSpace(immutable=list(X))}, "can change"),
    ],
)
def test_bad_input_is_explained(model, options, message):
    with pytest.raises(VsexploreError, match=message):
        coverage(model, X, **options)


@pytest.mark.parametrize("classifier", [LogisticRegression, tree, mlp])
def test_published_anchors_are_capped_and_hold_their_rows(classifier, device):
    model, rows = wrap(encoded(classifier()), favourable=True), MIXED[:20]
    encoding = fit_space(FeatureSpace(), MIXED, list(MIXED))
    balls = find_anchors(model, rows, encoding, max_radius=0.5, device=device, seed=0)
    assert balls.radii.max() == 0.5
    assert (np.linalg.norm(balls.centres - encoding.points(rows), axis=1) < balls.radii).all()
    assert balls.contain(encoding.points(rows)).all()
    assert (balls.favourable == (model.margin(rows) >= 0)).all()
    for direction in np.random.default_rng(0).normal(size=(10, 1, encoding.dims)) * balls.free:
        rim = direction * (balls.radii / np.linalg.norm(direction, axis=1))[:, None]
        at = encoding.decode(balls.centres + rim)
        assert ((model.margin(at) >= 0) == balls.favourable).all()


def test_a_black_box_has_no_anchor_to_publish():
    encoding = fit_space(FeatureSpace(), X, list(X))
    model = wrap(scaled(SVC()), favourable="approve")
    assert find_anchors(model, X[:3], encoding, max_radius=1).radii.tolist() == [0, 0, 0]
    assert len(find_anchors(model, X[:0], encoding, max_radius=1).radii) == 0


def test_inside_means_an_open_ball_and_the_same_fixed_values():
    balls = Balls(np.array([[0.0, 1]]), np.ones(1), np.ones(1, bool), np.array([[True, False]]))
    points = np.array([[0.9, 1], [1, 1], [0, 1.1]])
    assert balls.contain(points).tolist() == [True, False, False]


def test_a_network_is_certified_inside_inference_mode():
    model = scaled(mlp())
    with torch.inference_mode():
        found = coverage(model, X, rows=2)
    pd.testing.assert_frame_equal(found, coverage(model, X, rows=2))


@pytest.mark.parametrize("classifier", [LogisticRegression, tree, mlp, SVC])
def test_progress_counts_each_row_and_batches_change_nothing(classifier, monkeypatch):
    model, rows, events = scaled(classifier()), [7, 2, 30], []
    at_once = coverage(model, X, rows=rows)

    def stage(title, total):
        events.append(total)
        return nullcontext(lambda: events.append("row"))

    monkeypatch.setattr(import_module("vsexplore.api.coverage"), "stage", stage)
    monkeypatch.setattr(import_module("vsexplore.coverage.engine"), "_ROWS_AT_ONCE", 2)
    pd.testing.assert_frame_equal(coverage(model, X, rows=rows), at_once, rtol=1e-3)
    assert events == [3, "row", "row", "row"]


def test_a_threshold_inside_a_pipeline_moves_the_boundary():
    model = scaled(FixedThresholdClassifier(LogisticRegression(), threshold=0.51))
    linear, table = model[-1].estimator_, coverage(model, X, rows=range(5))
    gaps = linear.decision_function(model[0].transform(X[:5])) - np.log(0.51 / 0.49)
    assert table["centred"].to_numpy() == pytest.approx(abs(gaps) / np.linalg.norm(linear.coef_))
