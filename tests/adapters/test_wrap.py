import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from cases import applicants
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.models.classes import CloneClass, ForestClass, LinearClass, NetworkClass

TABLE, OUTCOME = applicants()
NUMBERS = TABLE[["income", "debt ratio"]]
STANDARD = ((NUMBERS - NUMBERS.mean()) / NUMBERS.std()).to_numpy()


def pipeline(*steps):
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "debt ratio"]),
        (OneHotEncoder(), ["housing"]),
    )
    return make_pipeline(prepare, *steps).fit(TABLE, OUTCOME)


def accepted(model, table):
    return model.margin(table) >= 0


def network(outputs, *last, activation=nn.ReLU):
    module = nn.Sequential(
        nn.Linear(2, 5), activation(), nn.Dropout(0.5), nn.Linear(5, outputs), *last
    )
    generator = torch.Generator().manual_seed(3)
    for parameter in module.parameters():
        nn.init.normal_(parameter, generator=generator)
    return module


def test_a_pipeline_decides_as_production_does_with_columns_in_any_order_and_case():
    fitted = pipeline(LogisticRegression())
    default, repaid = fitted.predict_proba(TABLE).T
    shuffled = TABLE[["housing", "debt ratio", "income"]].rename(columns=str.upper)
    assert (accepted(vs.wrap(fitted, "repaid", cutoff=0.08), shuffled) == (default < 0.08)).all()
    assert (accepted(vs.wrap(fitted, "repaid", 0.92), shuffled) == (repaid >= 0.92)).all()
    assert (
        accepted(vs.wrap(fitted, "default"), shuffled) == (fitted.predict(TABLE) == "default")
    ).all()


def test_rows_exactly_on_the_cut_off_go_by_the_stated_rule():
    chance = np.array([0.08, 0.07999, 0.9], dtype=np.float32)
    rows = np.zeros((3, 1))
    assert accepted(vs.wrap(lambda _: chance, 0, cutoff=0.08), rows).tolist() == [
        False,
        True,
        False,
    ]
    assert accepted(vs.wrap(lambda _: chance, 1, 0.9), rows).tolist() == [False, False, True]
    table = pd.DataFrame({"pd": [0.07, 0.08, 0.09]})
    expected = {
        "below": [1, 0, 0],
        "at_or_below": [1, 1, 0],
        "above": [0, 0, 1],
        "at_or_above": [0, 1, 1],
    }
    for side, decisions in expected.items():
        for dtype in ("float64", "float32"):
            assert (
                accepted(
                    vs.Scores("pd", cutoff=0.08, favourable=side), table.astype(dtype)
                ).tolist()
                == decisions
            )


def test_an_estimators_own_threshold_and_sign_are_kept():
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(STANDARD, OUTCOME)
    margins = vs.wrap(tuned, "repaid").margin(STANDARD)
    np.testing.assert_allclose(margins, tuned.predict_proba(STANDARD)[:, 1] - 0.9)
    np.testing.assert_allclose(vs.wrap(make_pipeline(tuned), "repaid").margin(STANDARD), margins)
    svm = LinearSVC().fit(STANDARD, OUTCOME)
    np.testing.assert_allclose(
        vs.wrap(svm, "default").margin(STANDARD), -svm.decision_function(STANDARD)
    )


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("bare", [False, True])
def test_boosters_with_categories_that_a_file_did_not_keep(library, bare):
    plain = TABLE.drop(columns="applicant_id").assign(branch=np.arange(len(TABLE)) % 3 * 10 + 10)
    typed = plain.astype({"housing": "category", "branch": "category"})
    labels = (OUTCOME == "default") | (plain["branch"] == 20)
    if library == "lightgbm":
        fitted = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(
            typed, labels.astype(int)
        )
        booster = fitted.booster_
    else:
        fitted = xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1).fit(
            typed, labels.astype(int)
        )
        booster = fitted.get_booster()
    some = ((plain["housing"] == "rent") & (plain["branch"] > 10)).to_numpy()
    model = vs.wrap(booster if bare else fitted, favourable=0, cutoff=0.4)
    expected = fitted.predict_proba(typed)[some, 1] < 0.4
    assert 0 < expected.mean() < 1
    assert (accepted(model, plain[some].iloc[:, ::-1]) == expected).all()


@pytest.mark.parametrize(
    ("outputs", "last", "chance"),
    [
        (1, [], lambda out: out[:, 0].sigmoid()),
        (1, [nn.Flatten(0)], lambda out: out.sigmoid()),
        (1, [nn.Sigmoid()], lambda out: out[:, 0]),
        (2, [], lambda out: out.softmax(1)[:, 1]),
        (2, [nn.Softmax(1)], lambda out: out[:, 1]),
        (2, [nn.LogSoftmax(1)], lambda out: out[:, 1].exp()),
    ],
)
def test_torch_modules_of_every_output_shape(outputs, last, chance):
    module = network(outputs, *last)
    expected = chance(module.eval()(torch.tensor(STANDARD, dtype=torch.float32))).detach()
    threshold = round(float(expected.quantile(0.6)), 3)
    module.train()
    assert (
        accepted(vs.wrap(module, 1, threshold), STANDARD) == (expected >= threshold).numpy()
    ).all()
    assert module.training


def test_small_logits_are_not_taken_for_probabilities():
    module = nn.Linear(1, 1)
    module.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.zeros(1)})
    assert accepted(vs.wrap(module, 1), np.array([[0.1], [0.4]])).all()


def test_functions_of_labels_scores_and_probabilities():
    rich = (TABLE["income"] >= 50_000).to_numpy()
    for function, favourable in [
        (lambda t: np.where(t["income"] >= 50_000, "yes", "no"), "yes"),
        (lambda t: t["income"] < 50_000, False),
        (lambda t: (t["income"] < 50_000).astype(int), 0),
        (lambda t: (t["income"] < 50_000) + 1, 1),
        (lambda t: t["income"].astype(int) - 50_000, 1),
        (lambda t: t["income"] - 50_000, 1),
    ]:
        assert (accepted(vs.wrap(function, favourable), TABLE) == rich).all()
    chance = vs.wrap(lambda t: t["income"] / 100_000, 1)
    assert (bind(chance, NUMBERS, vs.FeatureSpace()).table.favourable == rich).all()
    # A study sees the whole table. Any other rows might be a score's that lie within 0 and 1.
    with pytest.warns(vs.VsexploreWarning, match="output='probability'"):
        assert ((chance.margin(TABLE) >= 0) == rich).all()
    with pytest.raises(vs.VsexploreError, match="not always within 0 and 1"):
        chance.margin(TABLE.assign(income=200_000))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda fitted: vs.wrap(fitted), "one of 'default', 'repaid'"),
        (lambda fitted: vs.wrap(fitted, "repayd"), "Did you mean 'repaid'"),
        (lambda fitted: vs.wrap(fitted, "repaid", 92), "at most 1"),
        (lambda fitted: vs.wrap(fitted, "repaid", 0.9, cutoff=0.1), "not both"),
        (lambda fitted: vs.wrap(fitted, "repaid").margin(NUMBERS), "needs the column 'housing'"),
        (
            lambda fitted: vs.wrap(fitted, "repaid").margin(TABLE.assign(housing="boat")),
            "unknown categories",
        ),
        (lambda fitted: vs.explore(fitted, TABLE), "vs.wrap"),
        (lambda _: vs.wrap(LogisticRegression(), 1), "not a fitted classifier"),
        (lambda _: vs.wrap(RandomForestClassifier(1).fit([[0], [1]], [1, 1]), 1), "needs two"),
        (
            lambda _: vs.wrap(LinearSVC().fit(STANDARD, OUTCOME), "repaid", 0.9).margin(STANDARD),
            "no probabilities",
        ),
        (lambda _: vs.wrap(lambda t: t["income"], 1, 0.9).margin(TABLE), "output='logit'"),
        (lambda _: vs.wrap(lambda t: np.ones((len(t), 3)), 1).margin(TABLE), r"\(n, 2\)"),
        (lambda _: vs.LinearModel([[1, 2], [3]]), "numbers only"),
        (lambda _: vs.LinearModel([1, 2, 3]).margin(NUMBERS), "3 weights"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(vs.VsexploreError, match=message):
        attempt(pipeline(LogisticRegression()))


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.last, self.first = nn.Linear(7, 1), nn.Linear(2, 7)

    def forward(self, x):
        return self.last(torch.tanh(self.first(x)))


def assumed(model, table, model_class=None):
    return bind(model, table, vs.FeatureSpace(), model_class).model_class


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_class_that_applicants_assume():
    with_gaps = TABLE.assign(income=TABLE["income"].mask(TABLE.index % 9 == 0))
    searched = GridSearchCV(pipeline(LogisticRegression()), {}, cv=2).fit(TABLE, OUTCOME)
    assert assumed(vs.wrap(searched, "repaid"), with_gaps) == LinearClass()
    assert (
        assumed(vs.wrap(nn.Sequential(nn.Linear(2, 1), nn.Sigmoid()), 1), STANDARD) == LinearClass()
    )
    assert assumed(vs.LinearModel([1, 1]), STANDARD) == LinearClass(bias=False)

    mlp = pipeline(MLPClassifier((6, 4), activation="logistic", max_iter=5, random_state=0))
    assert assumed(vs.wrap(mlp, "repaid"), TABLE) == NetworkClass((6, 4), "sigmoid")
    assert assumed(vs.wrap(network(2), 1), STANDARD) == NetworkClass((5,))
    assert assumed(vs.wrap(Functional(), 1, output="logit"), STANDARD) == NetworkClass((7,), "tanh")
    assert assumed(vs.wrap(lambda x: x[:, 0], 1), STANDARD) == NetworkClass((32,))
    assert assumed(vs.wrap(mlp, "repaid"), TABLE, model_class=[9]) == NetworkClass((9,))

    curved = pipeline(PolynomialFeatures(), LogisticRegression())
    assert isinstance(assumed(vs.wrap(curved, "repaid"), TABLE), CloneClass)
    trees = vs.wrap(pipeline(RandomForestClassifier(3, random_state=0)), "repaid")
    assert isinstance(assumed(trees, TABLE), ForestClass)
    assert isinstance(assumed(trees, TABLE, "clones"), CloneClass)


def test_one_hot_codes_keep_a_pipeline_linear():
    table = NUMBERS.assign(branch=np.arange(len(TABLE)) % 4)
    prepare = make_column_transformer((OneHotEncoder(), [2]), remainder=StandardScaler())
    fitted = make_pipeline(prepare, LogisticRegression()).fit(table, OUTCOME)
    assert assumed(vs.wrap(fitted, "repaid"), table) == LinearClass()


def test_a_short_table_does_not_make_a_curved_model_look_linear():
    rows = np.random.default_rng(0).normal(size=(8, 10))
    fitted = make_pipeline(PolynomialFeatures(), LogisticRegression()).fit(rows, np.arange(8) % 2)
    assert isinstance(assumed(vs.wrap(fitted, 1), rows), CloneClass)


def test_tensors_that_carry_gradients_are_taken_as_they_are():
    layer, rows = (
        nn.Linear(2, 1),
        torch.tensor(STANDARD[:50], dtype=torch.float32, requires_grad=True),
    )
    expected = layer(rows)[:, 0].detach().numpy()
    np.testing.assert_allclose(
        vs.LinearModel(layer.weight, layer.bias).margin(rows), expected, atol=1e-6
    )
    assert len(vs.KMedoids(3).select(rows.bfloat16())) == 3
