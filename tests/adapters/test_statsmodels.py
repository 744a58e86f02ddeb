import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from scipy.special import expit

import vsexplore as vs
from vsexplore.binding.population import bind

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 2)), columns=["income", "debt"])
TABLE = X.assign(product=RNG.choice([10, 20, 30], 500), zone=RNG.choice(["01", "02"], 500))
RISK = X["debt"] - 2 * X["income"] + (TABLE["product"] == 20) - (TABLE["zone"] == "01")
Y = (RNG.random(500) < expit(RISK)).astype(int)
KINDS = {
    "logit": sm.Logit,
    "probit": sm.Probit,
    "glm": lambda y, x: sm.GLM(y, x, sm.families.Binomial(sm.families.links.CLogLog())),
}


def bound(model, table, production):
    population = bind(vs.wrap(model, 0, cutoff=0.3), table, vs.FeatureSpace())
    assert 0.1 < population.table.favourable.mean() < 0.9
    np.testing.assert_array_equal(population.table.favourable, production < 0.3)
    return population


@pytest.mark.parametrize("prepend", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_columns_go_by_name_with_or_without_the_constant(kind, prepend):
    inputs = sm.add_constant(X, prepend)
    fitted = KINDS[kind](Y, inputs).fit(disp=0)
    for model in (fitted, fitted.predict):
        for table in (X[["debt", "income"]], inputs.iloc[:, ::-1]):
            population = bound(model, table, fitted.predict(inputs))
            assert population.encoding.columns == ["debt", "income"]
            assert str(population.model_class) == "linear models"


def test_a_model_that_was_fitted_on_an_array_gets_the_tables_order_and_a_note():
    inputs = sm.add_constant(X.to_numpy())
    fitted = sm.Logit(Y, inputs).fit(disp=0)
    assert "order cannot be checked" in " ".join(bound(fitted, X, fitted.predict(inputs)).notes)
    bound(fitted.predict, inputs, fitted.predict(inputs))


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize(
    ("terms", "assumed"),
    [
        ("income + debt + C(product) + zone", "linear"),
        ("np.exp(income / 2) + debt + C(product, Sum) + zone", "scorecards"),
        ("income.clip(-1, 1) + debt + C(product, Treatment(20)) + zone", "scorecards"),
        ("income * debt + C(product) + zone", "networks"),
    ],
)
def test_a_formula_names_its_columns_and_categories(terms, assumed, engine, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    training = TABLE.assign(bad=Y, exp=2)
    fitted = smf.logit(f"bad ~ {terms}", training).fit(disp=0)
    from_a_file = TABLE.astype({"zone": int}).assign(bad=Y).iloc[:, ::-1].set_axis([0] * 500)
    for model in (fitted, fitted.predict):
        population = bound(model, from_a_file, fitted.predict(training))
        assert assumed in str(population.model_class) and population.encoding.dims == 2 + 3 + 2


def test_lies_keep_to_a_formulas_codes():
    fitted = smf.glm(
        "bad ~ Q('my income') + C(product)",
        table := TABLE.assign(bad=Y, **{"my income": X["income"]}),
        family=sm.families.Binomial(),
    ).fit()
    result = vs.audit(vs.wrap(fitted, 0, cutoff=0.3), table, [], 1.5, sampler=vs.Polytope(100))
    assert list(result.release) == ["product", "my income", "decision"]
    assert result.summary["distancing"]["n_could_flip"] > 0


def test_a_model_whose_data_were_removed():
    for model in (sm.Logit(Y, sm.add_constant(X)), smf.logit("y ~ income + debt", X.assign(y=Y))):
        fitted = model.fit(disp=0)
        production = fitted.predict()
        fitted.remove_data()
        bound(fitted, X, production)


def binomial(outcome, **columns):
    family = sm.families.Binomial()
    return smf.glm(f"{outcome} ~ income + debt", X.assign(**columns), family=family).fit()


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize(
    ("outcome", "values", "favourable"),
    [
        ("bad", Y == 1, 0),
        ("bad", Y == 1, False),
        ("bad", Y == 0, True),
        ("I(bad > 0)", Y, 0),
        ("C(bad)", Y, 0),
        ("C(bad)", Y.astype(float), 0),
        ("bad", pd.Categorical(Y, [1, 0]), 0),
        ("bad", np.where(Y, "default", "repaid"), "repaid"),
        ("bad", np.where(Y, "yes", "no"), "no"),
        ("good + bad", Y, "good"),
    ],
)
def test_favourable_names_the_outcome_however_a_formula_codes_it(
    outcome, values, favourable, engine, monkeypatch
):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    risk, fitted = binomial("bad", bad=Y).predict(X), binomial(outcome, bad=values, good=1 - Y)
    for model in (fitted, fitted.predict):
        np.testing.assert_allclose(vs.wrap(model, favourable, cutoff=0.3).margin(X), 0.3 - risk)
    population = bind(vs.wrap(fitted, favourable), X, vs.FeatureSpace())
    np.testing.assert_allclose(population.table.margins, 0.5 - risk)
    assert str(population.model_class) == "linear models"


def test_an_outcome_that_is_not_0_and_1_must_be_named():
    with pytest.raises(vs.VsexploreError, match="labels are 'repaid', 'default'"):
        vs.wrap(binomial("bad", bad=np.where(Y, "default", "repaid")), 0)
    inputs, risk = sm.add_constant(X), binomial("bad", bad=Y).predict(X)
    unnamed, removed = (
        sm.GLM(outcome, inputs, sm.families.Binomial()).fit()
        for outcome in (np.column_stack([1 - Y, Y]), pd.get_dummies(Y == 1).astype(int))
    )
    removed.remove_data()
    for fitted in (unnamed, removed):
        with pytest.raises(vs.VsexploreError, match="'second column', 'first column'"):
            vs.wrap(fitted, 0)
        np.testing.assert_allclose(vs.wrap(fitted, "first column").margin(X), 0.5 - risk)


@pytest.mark.parametrize("form", ["matrix", "dataframe"])
def test_patsys_matrices_with_their_intercept(form):
    outcome, inputs = patsy.dmatrices("bad ~ income + debt", X.assign(bad=Y == 1), return_type=form)
    fitted = sm.GLM(outcome, inputs, sm.families.Binomial()).fit()
    bound(fitted, X[["debt", "income"]], 1 - fitted.predict(inputs))


@pytest.mark.parametrize("name", ["Intercept", "ones", "_cons"])
def test_the_constant_may_have_any_name_and_place(name):
    inputs = X.assign(**{name: 1})[["income", name, "debt"]]
    fitted = sm.Logit(Y, inputs).fit(disp=0)
    for table in (X, inputs):
        assert bound(fitted, table, fitted.predict(inputs)).encoding.columns == list(X)


def test_a_column_that_only_had_one_value_at_fitting_is_read_from_the_table():
    fitted, table = sm.Logit(Y, X.assign(term=36)).fit(disp=0), X.assign(term=TABLE["product"])
    bound(fitted, table, fitted.predict(table))


def test_an_offset_is_refused():
    fitted = sm.GLM(Y, X, sm.families.Binomial(), offset=X["debt"]).fit()
    with pytest.raises(vs.VsexploreError, match="offset"):
        vs.wrap(fitted, 0)
