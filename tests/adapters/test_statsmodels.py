import numpy as np
import pandas as pd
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


def test_an_offset_is_refused():
    fitted = sm.GLM(Y, X, sm.families.Binomial(), offset=X["debt"]).fit()
    with pytest.raises(vs.VsexploreError, match="offset"):
        vs.wrap(fitted, 0)
