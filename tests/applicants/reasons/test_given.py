"""The reasons that rows are given, and the comparisons that they stand for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from loans import LINEAR, RATIO, loans
from scipy.special import expit

import vsexplore as vs
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.binding.population import bind

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
WEIGHTS = pd.Series({"a": 1.0, "b": -0.6, "c": 0.5, "d": 0.3})
MODEL = vs.LinearModel(WEIGHTS.to_dict(), bias=0.2)


def explained(model, table, reasons, **space):
    """The refused rows, and what they are given."""
    population = bind(model, table, vs.FeatureSpace(**space), "mlp")
    refused = population.table[~population.table.favourable]
    return refused.rows, Reasoner.of(reasons, population, None).explain(refused)


def listed(told):
    return [[label for label in row if label] for row in zip(*told.columns().values(), strict=True)]


def largest(shortfalls, count):
    return [list(row[row > 1e-9].nlargest(count).index) for _, row in shortfalls.iterrows()]


@pytest.mark.parametrize("reference", ["all", "passing", "row"])
@pytest.mark.parametrize("as_chance", [False, True])
def test_a_linear_models_reasons_are_the_regulations(reference, as_chance):
    margins = pd.Series(MODEL.margin(TABLE))
    passing = margins[margins >= 0]
    profile = {
        "all": TABLE.mean(),
        "passing": TABLE.loc[
            passing.nsmallest(int(np.ceil(0.1 * (len(passing) - 1))) + 1).index
        ].mean(),
        "row": TABLE.iloc[7],
    }[reference]
    model = (
        vs.wrap(lambda t: expit(MODEL.margin(t)), 1, columns=list(TABLE)) if as_chance else MODEL
    )
    rows, told = explained(
        model, TABLE, vs.Reasons(3, profile if reference == "row" else reference)
    )
    expected = largest((profile - rows) * WEIGHTS, 3)
    assert listed(told) == expected and {len(x) for x in expected} >= {2, 3}


def test_unordered_reasons_stand_in_the_columns_order():
    ordered, unordered = (
        listed(explained(MODEL, TABLE, vs.Reasons(3, ordered=x))[1]) for x in (True, False)
    )
    assert unordered == [sorted(row) for row in ordered] != ordered


def test_columns_that_share_a_label_are_one_reason():
    labels = {"b": "Debts", "d": "Debts", "a": "Income"}
    rows, told = explained(MODEL, TABLE, vs.Reasons(2), labels=labels)
    shortfalls = ((TABLE.mean() - rows) * WEIGHTS).rename(columns=labels)
    assert listed(told) == largest(shortfalls.T.groupby(level=0).sum().T, 2)
    compared = told.comparisons(range(len(rows)))
    moved = compared.above != compared.below
    assert (moved[:, 1] == moved[:, 3]).all() and moved[:, 1].any()


def test_a_derived_column_is_a_reason_of_its_own():
    table = loans(300)
    rows, told = explained(LINEAR, table, vs.Reasons(1), derived=RATIO)
    weights = pd.Series({"income": -1e-5, "debt": 2e-5, "dti": -0.12})
    assert listed(told) == largest((table.mean() - rows) * weights, 1)
    assert ["dti"] in listed(told)


def messy(rng, n=120):
    """With ties, gaps, a code, categories and dummy columns."""
    job = rng.integers(3, size=n)
    return pd.DataFrame(
        {
            "pay": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n).round(1)),
            "late": np.where(rng.random(n) < 0.2, -9, rng.integers(4, size=n)),
            "cards": rng.integers(3, size=n),
            "home": rng.choice(["own", "rent", None], n),
            **{f"job_{kind}": (job == kind).astype(int) for kind in range(3)},
        }
    )


def messy_model(rng, table, form):
    """Whole points for each of some flags, so that many shortfalls tie."""
    points = rng.choice([-2, -1, 1, 2], (8, 2))

    def score(rows):
        flags = [rows.pay > 0, rows.pay.isna(), rows.late == -9, rows.late > 1, rows.cards > 0]
        flags += [rows.home == "own", rows.home.isna(), rows.job_0 + 2 * rows.job_1 - rows.job_2]
        first, second = (np.column_stack(flags).astype(float) @ points).T
        return first + {"sum": 0, "product": first * second, "curve": np.sin(second)}[form]

    cutoff = np.median(score(table)) + 0.1
    return vs.wrap(lambda rows: score(rows) - cutoff, 1, output="logit", columns=list(table))


@pytest.mark.slow
@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.integers(0, 1000),
    st.sampled_from(["sum", "product", "curve"]),
    st.builds(vs.Reasons, st.integers(1, 6), st.sampled_from(["all", "passing"]), st.booleans()),
)
def test_the_real_model_always_satisfies_its_own_comparisons(seed, form, reasons):
    rng = np.random.default_rng(seed)
    table = messy(rng)
    model = messy_model(rng, table, form)
    rows, told = explained(model, table, reasons, special={"late": [-9]})
    compared, decode = told.comparisons(range(len(rows))), told.reasoner.population.encoding.decode

    def score(points):
        return model.estimator(decode(points).round(9))

    gaps = score(compared.above) - score(compared.below)
    if terms := compared.terms:
        gaps += terms.weights @ score(terms.points)
    assert len(compared) > len(rows) / 2 and (gaps > 0).all() and not told.are_untrue.any()
    assert (terms is not None) == (form == "sum")
    assert (decode(compared.above).filter(like="job").sum(axis=1).round() == 1).all()


def test_a_tie_says_nothing_and_hides_nothing_else():
    table = pd.DataFrame([[0, 0, 0], [1, 1, 1], [1, 1, 0], [0, 1, 1.0]] * 5, columns=list("abc"))
    model = vs.LinearModel({"a": 2.0, "b": 2.0, "c": 1.0}, bias=-4.5)
    _, told = explained(model, table, vs.Reasons(2, table.iloc[1]), scale="none")
    compared = told.comparisons([0])
    assert listed(told)[0] == ["a", "b"]
    gaps = {tuple(gap) for gap in (compared.above - compared.below).round().astype(int).tolist()}
    assert gaps == {(1, 0, -1), (0, 1, -1), (1, 0, 0), (0, 1, 0)}


@pytest.mark.parametrize("reference", ["all", "passing"])
def test_a_scorecards_reasons_are_those_of_its_points_table(reference):
    optbinning = pytest.importorskip("optbinning")
    from sklearn.linear_model import LogisticRegression

    rng, n = np.random.default_rng(0), 1500
    table = messy(rng, n).filter(regex="pay|late|home").assign(age=rng.uniform(18, 80, n).round())
    risk = table.late.abs() / 4 - table.pay.fillna(-1) - table.age / 30 + (table.home == "rent")
    names, bad = list(table), rng.random(n) < expit(risk)
    card = optbinning.Scorecard(
        optbinning.BinningProcess(names, special_codes=[-9], max_n_bins=5),
        LogisticRegression(),
        scaling_method="min_max",
        scaling_method_params={"min": 300, "max": 850},
    ).fit(table, bad.astype(int))
    model = vs.wrap(card, favourable=0, cutoff=0.4)

    bins = card.binning_process_.transform(table, "indices", "empirical", "empirical")
    by_bin = card.table("detailed").set_index(["Variable", "Bin id"])["Points"]
    points = pd.DataFrame({name: by_bin[name].loc[bins[name]].to_numpy() for name in names})
    assert np.allclose(points.sum(axis=1), card.score(table))
    among, score = points, points.sum(axis=1)
    if reference == "passing":
        passing = score[model.margin(table) >= 0]
        among = points.loc[passing.index[passing <= passing.quantile(0.1, "higher") + 1e-9]]

    rows, told = explained(model, table, vs.Reasons(3, reference), special={"late": [-9]})
    assert listed(told) == largest(among.mean() - points.loc[rows.index], 3)
    assert len(rows) > 200 and len({tuple(row) for row in listed(told)}) > 10


@pytest.mark.parametrize(
    ("reasons", "message"),
    [
        (lambda: vs.Reasons(0), "count of reasons"),
        (lambda: vs.Reasons(99), "too many"),
        (lambda: vs.Reasons(reference="best"), "'all', 'passing'"),
        (lambda: vs.Reasons(reference=TABLE), "unless it is a row"),
        (lambda: vs.Reasons(reference={"a": 0}), "the reference lacks"),
        (lambda: vs.Reasons(reference=TABLE.iloc[0] * np.nan), "nan for 'a'"),
        (lambda: vs.Reasons(reference=dict.fromkeys(TABLE, "high")), "'a'"),
        (lambda: vs.Reasons(ordered="no"), "True or False"),
        (lambda: vs.Reasons(rule="shap"), "must be a function"),
        (lambda: vs.Reasons(rule=lambda rows: 1 / 0), "ZeroDivisionError"),
        (lambda: vs.Reasons(rule=lambda rows: [["a"]]), "gave 1 answers"),
        (lambda: vs.Reasons(rule=lambda rows: [["e"]] * len(rows)), "has the reason 'e'"),
    ],
)
def test_bad_methods_name_their_cause(reasons, message):
    with pytest.raises(vs.VsexploreError, match=message):
        explained(MODEL, TABLE, reasons())
