"""Ways in which our decisions, margins or clones could part from production's."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from interpret.glassbox import ExplainableBoostingClassifier
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs
from vsexplore.adapters.files import load_estimator
from vsexplore.binding.population import bind
from vsexplore.data.groups import group_table
from vsexplore.models.classes import LinearClass
from vsexplore.samplers.choice import DefaultSampler
from vsexplore.samplers.clones.refitting import _predictions

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 2)), columns=["income", "debt"])
Y = (RNG.random(500) < expit(X["debt"] - 2 * X["income"] - 1)).to_numpy(dtype=int)
WORDS, SWAPPED = np.where(Y, "default", "repaid"), X[["debt", "income"]]
BRANCH = RNG.choice([10, 20, 30], 500)
LOGISTIC = LogisticRegression().fit(X, Y)
QUICK = {"sampler": vs.Polytope(200), "gaming": False}


def bound(model, table=X, model_class=None, **options):
    return bind(model, table, vs.FeatureSpace(), model_class, **options)


def assert_accepts(model, table, expected):
    assert 0 < np.mean(expected) < 1
    np.testing.assert_array_equal(model.margin(table) >= 0, expected)
    np.testing.assert_array_equal(bound(model, table).table.favourable, expected)


class Step(TransformerMixin, BaseEstimator):
    def __init__(self, function):
        self.function = function

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return self.function(X)


def behind(function, final=None):
    return make_pipeline(Step(function), final or LogisticRegression()).fit(X, Y)


@pytest.mark.parametrize(
    "estimator",
    [
        behind(lambda t: t.clip(-3, 3)),
        behind(lambda t: t * [1, 3], lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)),
        behind(lambda t: t.assign(both=t["income"] * t["debt"])),
        behind(lambda t: pd.DataFrame({"net": t["income"] - t["debt"]})),
        behind(lambda t: t[["income", "debt"]].to_numpy()),
        FixedThresholdClassifier(LOGISTIC, threshold=0.2),
        BaggingClassifier(n_estimators=3, random_state=0).fit(X, Y),
    ],
)
def test_columns_go_by_name_whatever_comes_first(estimator):
    for columns in (None, list(X)):
        assert_accepts(vs.wrap(estimator, 0, columns=columns), SWAPPED, estimator.predict(X) == 0)


@pytest.mark.parametrize("step", [np.asarray, lambda t: pd.DataFrame(t.values, columns=list(X))])
def test_an_order_that_cannot_be_known_is_asked_for(step):
    estimator = behind(step)
    with pytest.raises(vs.VsexploreError, match=r"order of the columns .* cannot be known"):
        bound(vs.wrap(estimator, 0), SWAPPED)
    assert_accepts(vs.wrap(estimator, 0, columns=list(X)), SWAPPED, estimator.predict(X) == 0)


def test_a_first_step_that_was_written_for_arrays_gets_one():
    steps = make_pipeline(Step(lambda values: values[:, [0, 1]]), LogisticRegression())
    expected = steps.fit(X.to_numpy(), Y).predict(X.to_numpy()) == 0
    assert_accepts(vs.wrap(steps, 0, columns=list(X)), SWAPPED, expected)


def test_a_wrapper_of_the_users_own_hides_neither_names_nor_categories():
    class Deployed:
        def __init__(self, model):
            self.model, self.classes_ = model, model.classes_

        def predict(self, X):
            return self.model.predict(X)

    typed = X.assign(branch=pd.Categorical(BRANCH.astype(str)))
    trees = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(typed, Y | (BRANCH == 20))
    model, table = vs.wrap(Deployed(trees), 0), SWAPPED.assign(branch=BRANCH)
    assert_accepts(model, table, trees.predict(typed) == 0)
    assert str(bound(model, table).model_class) == "tree ensembles"


def test_a_model_fitted_on_an_array_has_no_names_even_if_it_makes_some_up():
    ebm = ExplainableBoostingClassifier(outer_bags=1, interactions=0, n_jobs=1, max_rounds=30)
    expected = ebm.fit(X.to_numpy(), Y).predict(X.to_numpy()) == 0
    assert_accepts(vs.wrap(ebm, 0, columns=list(X)), SWAPPED, expected)
    assert "order cannot be checked" in " ".join(bound(vs.wrap(ebm, 0)).notes)
    assert bound(vs.wrap(ebm, 0, columns=list(X))).notes == ()


def test_wrappers_hide_neither_dropped_columns_nor_the_models_form():
    table = X.assign(sex=BRANCH > 10)
    keep = make_column_transformer((StandardScaler(), list(X)))
    inner = make_pipeline(keep, LogisticRegression()).fit(table, Y)
    for estimator in (
        CalibratedClassifierCV(FrozenEstimator(inner)).fit(table, Y),
        CalibratedClassifierCV(inner, cv=3).fit(table, Y),
        make_resampling_pipeline(keep, SMOTE(random_state=0), LogisticRegression()).fit(table, Y),
    ):
        population = bound(vs.wrap(estimator, 0), table)
        assert population.encoding.columns == list(X) and population.model_class == LinearClass()
    binned = make_pipeline(KBinsDiscretizer(strategy="uniform"), LogisticRegression()).fit(X, Y)
    assert bound(vs.wrap(binned, 0)).model_class.depth == 1


def test_lightgbm_categories_need_no_parameters(tmp_path):
    typed = X.assign(branch=pd.Categorical(BRANCH))
    fitted = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(typed, Y | (BRANCH == 20))
    fitted.booster_.save_model(tmp_path / "m.txt")
    loaded = load_estimator(tmp_path / "m.txt")
    loaded.params = {}  # as LightGBM 4.6 loads it
    assert_accepts(vs.wrap(loaded, 0), X.assign(branch=BRANCH), fitted.predict(typed) == 0)


def test_xgboost_categories_without_names_must_come_as_categories():
    table = X.assign(branch=pd.Categorical(BRANCH.astype(str)))
    codes = table.assign(branch=table["branch"].cat.codes).to_numpy(float)
    matrix = xgboost.DMatrix(
        codes, Y | (BRANCH == 20), feature_names=list(table), feature_types=["q", "q", "c"]
    )
    booster, some = xgboost.train({"objective": "binary:logistic"}, matrix, 5), BRANCH > 10
    assert_accepts(vs.wrap(booster, 0), table[some], booster.predict(matrix)[some] <= 0.5)
    with pytest.raises(vs.VsexploreError, match="only by their positions"):
        vs.wrap(booster, 0).margin(table.astype({"branch": str})[some])


def test_a_missing_code_changes_nothing_else_in_a_booster_file(tmp_path):
    coded = X.mask(X > 1.5, -999)
    train, test = (xgboost.DMatrix(coded[i::2], Y[i::2], missing=-999) for i in (0, 1))
    options = {"evals": [(test, "test")], "early_stopping_rounds": 20, "verbose_eval": False}
    booster = xgboost.train({"objective": "binary:logistic"}, train, 100, **options)
    booster.save_model(tmp_path / "m.json")
    expected = booster.predict(xgboost.DMatrix(coded, missing=-999)) < 0.2
    model = vs.wrap(load_estimator(tmp_path / "m.json", missing=-999), 0, cutoff=0.2)
    assert_accepts(model, coded, expected)


def test_a_boosters_objective_says_what_it_gives():
    raw = xgboost.XGBClassifier(n_estimators=10, objective="binary:logitraw").fit(X, Y)
    chance = expit(raw.predict(X, output_margin=True))
    for estimator in (raw, raw.get_booster()):
        assert_accepts(vs.wrap(estimator, 0, cutoff=0.08), X, chance < 0.08)
    regression = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, Y), 20)
    with pytest.raises(vs.VsexploreError, match="its objective, regression"):
        vs.wrap(regression, 0).margin(X)

    def loss(labels, scores):
        return expit(scores) - labels, expit(scores) * expit(-scores)

    custom = lightgbm.LGBMClassifier(n_estimators=10, objective=loss, verbose=-1).fit(X, Y)
    with pytest.raises(vs.VsexploreError, match="output='logit'"):
        vs.wrap(custom, 0).margin(X)
    expected = custom.predict(X, raw_score=True) <= 0
    assert_accepts(vs.wrap(custom, 0, output="logit"), X, expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: t["income"],
        lambda t: expit(t["income"]),
        lambda t: (t["income"] * 10).round().astype(int) * 3 - 1,
    ],
)
@pytest.mark.filterwarnings("error::vsexplore.VsexploreWarning")
def test_a_decision_never_depends_on_the_other_rows(function):
    """Rows that cannot show what the output means get a question."""
    whole = bound(vs.wrap(function, 1))
    for rows in (X["income"].between(0, 0.9), X["income"].between(0.1, 0.3), X["income"] > 0):
        expected = whole.table.favourable[rows]
        np.testing.assert_array_equal(whole.model.margin(X[rows]) >= 0, expected)
        try:
            np.testing.assert_array_equal(vs.wrap(function, 1).margin(X[rows]) >= 0, expected)
        except (vs.VsexploreError, vs.VsexploreWarning) as error:
            assert "Say output=" in str(error)


def test_a_logit_stays_one_on_rows_that_look_like_probabilities():
    model = vs.wrap(lambda t: t["income"], 1)
    assert_accepts(model, X, X["income"] >= 0)
    assert (model.margin(X[X["income"].between(0, 0.4)]) >= 0).all()


def test_a_score_that_strays_a_little_outside_0_and_1_is_in_doubt():
    with pytest.raises(vs.VsexploreError, match="in doubt"):
        bound(vs.wrap(lambda t: 0.4 + t["income"] / 4, 1))


@pytest.mark.parametrize("last", [[], [torch.nn.Sigmoid()]])
def test_frozen_torchscript_says_what_it_gives(last):
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[0.01, -0.02]]), "bias": torch.zeros(1)})
    frozen = torch.jit.freeze(torch.jit.script(torch.nn.Sequential(layer, *last).eval()))
    expected = (X["income"] >= 2 * X["debt"]).to_numpy()
    assert_accepts(vs.wrap(frozen, 1), X, expected)
    assert (vs.wrap(frozen, 1).margin(X[expected]) >= 0).all()


class Strict(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.2).astype(int)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_margin_is_measured_from_the_real_boundary():
    scoring = make_scorer(f1_score, pos_label="default")
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring).fit(X, WORDS)
    single = TunedThresholdClassifierCV(
        xgboost.XGBClassifier(n_estimators=5), cv=2, thresholds=np.float32([0.15, 0.2])
    ).fit(X, Y)
    scored = FixedThresholdClassifier(LinearSVC(), threshold=0.6).fit(X, WORDS)
    fixed = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(X, WORDS)
    svc = SVC(probability=True, class_weight="balanced", random_state=0).fit(X, WORDS)
    calibrated = CalibratedClassifierCV(fixed).fit(X, WORDS)
    for estimator, label, gaps in [
        (tuned, "repaid", tuned.best_threshold_ - tuned.predict_proba(X)[:, 0]),
        (single, 0, single.best_threshold_ - single.predict_proba(X)[:, 1]),
        (scored, "default", 0.6 - scored.decision_function(X)),
        (FrozenEstimator(fixed), "repaid", fixed.predict_proba(X)[:, 1] - 0.8),
        (svc, "repaid", svc.decision_function(X)),
        (calibrated, "repaid", calibrated.predict_proba(X)[:, 1] - 0.5),
    ]:
        np.testing.assert_allclose(vs.wrap(estimator, label).margin(X), gaps, atol=1e-6)
    strict = Strict().fit(X, Y)
    margins = bound(vs.wrap(strict, 0)).table.margins
    np.testing.assert_allclose(margins, 0.2 - strict.predict_proba(X)[:, 1], atol=0.005)


def test_a_model_that_changes_its_answers_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(vs.VsexploreError, match="differently on a second call"):
        bound(vs.wrap(lambda t: t["income"] + rng.normal(0, 0.3, len(t)) > 0, True))
    with pytest.raises(vs.VsexploreError, match="when other rows are passed"):
        bound(vs.wrap(lambda t: t["income"] > t["income"].median(), True))


def test_probing_uses_the_tables_rows_and_failures_name_the_model():
    class Logarithmic(torch.nn.Linear):
        def forward(self, x):
            assert (x > 0).all()
            return super().forward(x.log())

    class Broken:
        def margin(self, X):
            raise KeyError("age")

    module = Logarithmic(2, 1)
    module.load_state_dict({"weight": torch.tensor([[1.0, -2.0]]), "bias": torch.zeros(1)})
    expected = module(torch.tensor(np.exp(X.to_numpy())).float())[:, 0].detach().numpy() >= 0
    np.testing.assert_array_equal(bound(vs.wrap(module, 1), np.exp(X)).table.favourable, expected)
    for model in (vs.wrap(module, 1), Broken()):
        with pytest.raises(vs.VsexploreError, match="failed on the table"):
            bound(model)


def test_three_labels_are_published_as_accepted_or_refused():
    def decide(t):
        return np.select([t["income"] > 0, t["income"] > -1], ["approve", "refer"], "decline")

    for model in (
        vs.wrap(decide, "approve"),
        vs.wrap(LogisticRegression().fit(X, decide(X)), "approve"),
    ):
        population = bound(model)
        assert population.decisions.words == ("refused", "accepted")
        assert np.mean(population.table.favourable == (X["income"] > 0)) > 0.97
    coded = bound(vs.wrap(lambda t: np.digitize(t["income"], [-1, 0]), 1))
    np.testing.assert_array_equal(coded.table.favourable, X["income"].between(-1, 0))


def test_a_dict_of_series_aligns_as_a_series_does():
    table = X[:4].set_axis([3, 2, 1, 0])
    labels = pd.Series(list("aabb"))
    groups = group_table({"g": labels, "h": list("xxyy"), "i": labels[::-1]}, table)
    assert groups["g"].tolist() == groups["i"].tolist() == list("bbaa")
    assert groups["h"].tolist() == list("xxyy")
    with pytest.raises(vs.VsexploreError, match="3 labels"):
        group_table({"g": labels, "h": labels[:3]}, table)


@pytest.mark.parametrize("words", [(0, 1), ("Approved", " declined"), ("accepted", "refused")])
def test_recorded_decisions_are_checked_and_are_no_feature(words):
    model = vs.wrap(lambda t: LOGISTIC.predict(t), 0)
    table = X.assign(outcome=np.array(words)[LOGISTIC.predict(X)])
    result = vs.audit(model, table, X[:10], decisions="outcome", model_class="linear", **QUICK)
    assert list(result.summary["data"]["features"]) == list(X)
    assert result.summary["model"]["decisions_checked"]
    assert "equal production's, recorded in 'outcome'" in " ".join(result.summary["assumptions"])
    table.loc[[4, 9], "outcome"] = np.array(words)[1 - LOGISTIC.predict(X)[[4, 9]]]
    with pytest.raises(vs.VsexploreError, match=r"in 2 of 500 rows: 4, 9\."):
        vs.explore(model, table, decisions="outcome")


def test_unchecked_or_unreadable_recorded_decisions():
    model = vs.wrap(LOGISTIC, 0)
    summary = vs.audit(model, X, X[:10], **QUICK).summary
    assert not summary["model"]["decisions_checked"]
    assert "not checked against production's" in " ".join(summary["assumptions"])
    for decisions, message in [
        ("outcom", "Did you mean"),
        (Y, "must name"),
        ("outcome", "'maybe'"),
    ]:
        with pytest.raises(vs.VsexploreError, match=message):
            vs.explore(model, X.assign(outcome="maybe"), decisions=decisions)


def clones(estimator, table=X, shown=None):
    population = bound(vs.wrap(estimator, 0), table, "clones")
    rows = np.arange(len(X)) < 40 if shown is None else shown(population.table.favourable)
    problem = vs.Problem(population.table.evidence(rows), population.model_class, np.empty(0))
    return population, problem.evidence, vs.Retrain(4).sample(problem, 0)


def _stopping_early():
    light = lightgbm.LGBMClassifier(n_estimators=20, early_stopping_round=5, verbose=-1)
    stop = [xgboost.callback.EarlyStopping(5)]
    extreme = xgboost.XGBClassifier(n_estimators=20, callbacks=stop)
    return light.fit(X, Y, eval_set=[(X, Y)]), extreme.fit(X, Y, eval_set=[(X, Y)], verbose=False)


@pytest.mark.parametrize(
    "estimator",
    [
        *_stopping_early(),
        xgboost.XGBClassifier(n_estimators=20, monotone_constraints=(-1, 1)).fit(X, Y),
        DecisionTreeClassifier(max_depth=5, monotonic_cst=[-1, 1], random_state=0).fit(X, Y),
        make_pipeline(
            make_column_transformer((OrdinalEncoder(), ["branch"]), remainder="passthrough"),
            DecisionTreeClassifier(max_depth=5, random_state=0),
        ).fit(X.assign(branch=BRANCH), Y),
    ],
)
def test_clones_learn_the_published_decisions(estimator):
    _, evidence, draws = clones(estimator, X.assign(branch=BRANCH))
    assert draws.diagnostics.n_draws >= 2 and not draws.diagnostics.problem
    assert (draws.accepts(evidence.points) == evidence.favourable[:, None]).all()


def test_clones_of_a_frozen_model_do_not_hold_it():
    tree = FrozenEstimator(DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, Y))
    calibrated = CalibratedClassifierCV(tree).fit(X, Y)
    population, _, draws = clones(
        calibrated, shown=lambda f: np.isin(range(500), [f.argmin(), f.argmax()])
    )
    right = draws.accepts(population.table.points) == population.table.favourable[:, None]
    assert draws.diagnostics.n_draws == 4 and right.mean(axis=0).max() < 0.95


def test_a_lone_trees_quick_votes_are_those_of_predict():
    table = X.mask(X > 1.5)
    trees = [DecisionTreeClassifier(max_depth=d, random_state=0).fit(table, Y) for d in (2, 6)]
    np.testing.assert_array_equal(_predictions(trees, table), [t.predict(table) for t in trees])


def test_one_class_is_no_measurement_for_clones():
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, Y)
    accepted = X[tree.predict(X) == 0][:50]
    options = {"model_class": "clones", "check": False, "gaming": False}
    result = vs.audit(vs.wrap(tree, 0), X, accepted, **options)
    assert result.summary["within_kappa"] is None
    assert "same decision" in result.summary["distancing"]["reason"]


def test_a_model_that_cannot_be_cloned_is_refused_before_any_work():
    class Sealed(ClassifierMixin, BaseEstimator):
        classes_ = (0, 1)

        def fit(self, X, y):
            raise PermissionError("sealed")

        def predict(self, X):
            return LOGISTIC.predict(X)

    with pytest.raises(vs.VsexploreError, match=r"cannot be refitted as clones.*sealed"):
        bound(vs.wrap(Sealed(), 0))


def test_trees_with_an_augmentation_are_cloned_and_checked_by_the_forest():
    model = vs.wrap(DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, Y), 0)
    options = {
        "sampler": DefaultSampler(n_models=5, n_samples=50),
        "lies": "table",
        "gaming": False,
    }
    summary = vs.audit(model, X, X[:20], augmentation="gaussian_ball", **options).summary
    assert "clones" in summary["model"]["assumed_class"]
    assumptions = summary["distancing"]["assumptions"]
    assert "second prior: the average of many random trees" in " ".join(assumptions)


@pytest.mark.parametrize("rule", [{"cutoff": 0.1}, {"threshold": 0.9}])
@pytest.mark.parametrize("dtype", [int, bool, float])
def test_a_function_that_gives_labels_takes_no_cut_off(rule, dtype):
    model = vs.wrap(lambda t: LOGISTIC.predict(t).astype(dtype), 0, **rule)
    with pytest.raises(vs.VsexploreError, match=r"labels.* no (threshold|cut-off)"):
        bound(model)


def test_a_bound_method_has_its_owners_names_and_a_positional_function_gets_a_note():
    booster = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(X, Y).booster_
    model = vs.wrap(booster.predict, 0, cutoff=0.3)
    assert_accepts(model, SWAPPED, booster.predict(X) < 0.3)
    positional = vs.wrap(lambda t: booster.predict(t), 0, cutoff=0.3)
    assert "order cannot be checked" in " ".join(bound(positional, SWAPPED).notes)
    assert bound(vs.wrap(lambda t: t["income"] - t["debt"], 1), SWAPPED).notes == ()


def test_a_step_that_writes_into_its_array_gets_floats_from_a_table_of_whole_numbers():
    def halved(values):
        values = values.copy()
        values[:, 0] = values[:, 0] / 8
        return values

    table = (3 * X).round()
    fitted = make_pipeline(FunctionTransformer(halved), LogisticRegression()).fit(table.values, Y)
    assert_accepts(vs.wrap(fitted, 0), table.astype(int), fitted.predict(table.values) == 0)


def test_a_frozen_forest_is_not_taken_for_its_unfitted_template():
    forest = FrozenEstimator(RandomForestClassifier(3, random_state=0).fit(X, Y))
    assert_accepts(vs.wrap(forest, 0), SWAPPED, forest.predict(X) == 0)
    assert str(bound(vs.wrap(forest, 0)).model_class) == "tree ensembles"


def test_a_booster_that_runs_past_its_best_round_says_so():
    fitted = xgboost.XGBClassifier(n_estimators=30, early_stopping_rounds=5)
    fitted.fit(X, Y, eval_set=[(X, 1 - Y)], verbose=False)
    assert "best after 1 rounds. All 6" in " ".join(bound(vs.wrap(fitted.get_booster(), 0)).notes)
    assert bound(vs.wrap(fitted, 0)).notes == ()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["int32", "uint8", "Int16", "float32", "Float32", object])
def test_lies_profiles_and_lists_reach_the_model_in_the_tables_dtypes(dtype):
    table = X.assign(age=pd.Series(20 + np.arange(500) % 50).astype(dtype))

    def served(rows):
        assert rows.dtypes.equals(table.dtypes)
        return rows["income"] - rows["debt"] + (rows["age"].astype(float) - 45) / 20

    model, options = vs.wrap(served, 1, output="logit"), QUICK | {"model_class": "linear"}
    listed = table[:20].astype({"age": "int64"})
    assert vs.audit(model, table, listed, **options).summary["distancing"]["n_could_flip"] > 0
    options |= {"explainer": vs.KMedoids(8), "levels": [0], "profiles": vs.Profiles(5), "kappa": 1}
    assert vs.explore(model, table, **options).judged["age"].dtype == table["age"].dtype


def test_a_model_and_its_clones_are_never_called_by_two_threads_at_once():
    busy = threading.Lock()

    class Fragile(DecisionTreeClassifier):
        def _alone(self, method, *arguments):
            assert busy.acquire(blocking=False)
            time.sleep(0.001)
            busy.release()
            return method(*arguments)

        def fit(self, X, y):
            return self._alone(super().fit, X, y)

        def predict(self, X):
            return self._alone(super().predict, X)

    fitted = Fragile(max_depth=4).fit(X, Y)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: clones(fitted)[2], range(4)))
    assert all("failed" not in each.diagnostics.problem for each in draws)
    assert len({each.diagnostics.n_draws for each in draws}) == 1


@pytest.mark.parametrize("words", [("Approved", "declined "), ("yes", "no"), (1, 0), (True, False)])
def test_a_list_may_write_its_decisions_as_the_table_may(words):
    model = vs.LinearModel([1, -1], 0)
    accepted = model.margin(X[:20]) >= 0
    listed = X[:20].assign(decision=np.where(accepted, *words))
    np.testing.assert_array_equal(bound(model, release=listed).proposed.favourable, accepted)
    if words[0] != "Approved":
        with pytest.raises(vs.VsexploreError, match="do not confirm which means accepted"):
            bound(model, release=X[:20].assign(decision=np.where(~accepted, *words)))


def rounded_card(**options):
    """Production's edge is at 0.2549."""
    bins = {"column": "income", "bin": ["(-inf, 0.25)", "[0.25, inf)"], "points": [0, 2]}
    return vs.PointsTable(pd.DataFrame(bins), 1, **options)


def decided_at_the_edge(count):
    income = np.r_[np.linspace(0.2501, 0.254, count), np.linspace(0, 0.2, 20), 0.3, 0.4]
    return pd.DataFrame({"income": income, "made": income >= 0.2549})


def test_rows_that_differ_only_at_a_rounded_edge_may_be_accepted():
    table = decided_at_the_edge(2)
    with pytest.raises(vs.VsexploreError, match=r"24 rows: 0, 1\..*rounding.*edges='rounded'"):
        bound(rounded_card(), table, recorded="made")
    population = bound(rounded_card(edges="rounded"), table, recorded="made")
    assert "in 2 of 24 rows, at rounded edges of bins: 1, 2 " in " ".join(population.notes)
    assert population.table.favourable[:2].all() and not population.doubts
    assert bound(rounded_card(edges="rounded"), decided_at_the_edge(11), recorded="made").doubts


def test_the_report_does_not_say_that_accepted_rows_matched():
    table, rows = decided_at_the_edge(2), pd.DataFrame({"income": [0.11, 0.5]})
    result = vs.audit(rounded_card(edges="rounded"), table, rows, decisions="made", gaming=False)
    assert "of the table, but for any at rounded edges" in " ".join(result.summary["assumptions"])


def test_no_other_difference_is_put_down_to_rounding():
    table = decided_at_the_edge(2)
    one_more = table.assign(made=table["made"] | (table.index == 5))
    for edges, rows in [("rounded", one_more), ("auto", one_more), ("exact", table)]:
        with pytest.raises(vs.VsexploreError, match="Check the favourable label"):
            bound(rounded_card(edges=edges), rows, recorded="made")


def test_in_a_typed_card_only_a_fraction_is_suspected_of_rounding():
    for edge, message in [(0.25, "its rounding explains this"), (1, "Check the favourable label")]:
        bins = pd.DataFrame(
            {"column": "debt", "bin": [f"< {edge}", f">= {edge}"], "points": [2, 0]}
        )
        table = pd.DataFrame({"debt": [0, edge, 3], "made": [1, 1, 0]})
        with pytest.raises(vs.VsexploreError, match=message):
            bound(vs.PointsTable(bins, 1), table, recorded="made")


def test_decisions_that_all_match_settle_the_rounding():
    table = decided_at_the_edge(30).assign(made=lambda rows: rows["income"] >= 0.25)
    with pytest.raises(vs.VsexploreError, match="more digits"):
        bound(rounded_card(), table)
    assert bound(rounded_card(), table, recorded="made").checked_against == "made"
