"""Knock-outs: their decisions, their columns, their reasons, and what they give away."""

import re

import games
import numpy as np
import pandas as pd
import pytest
from pages import Page
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.binding.population import bind
from vsexplore.game.letters import Letters

RNG, N = np.random.default_rng(0), 500
TABLE = pd.DataFrame(
    {
        "income": RNG.normal(50, 15, N),
        "age": RNG.normal(40, 8, N),
        "dti": np.where(RNG.random(N) < 0.1, np.nan, RNG.normal(33, 10, N)),
        "home": RNG.choice(["OWN", "RENT", "NONE FIXED"], N, p=[0.45, 0.45, 0.1]),
    }
)
SCORED = ["income", "age"]
FITTED = LogisticRegression().fit(
    TABLE[SCORED], TABLE.income + TABLE.age + RNG.normal(0, 9, N) < 80
)
RULES = {"Debt too high": "dti > 43", "No address": "home == 'none fixed'"}
MODEL = vs.wrap(FITTED, favourable=False, cutoff=0.5, knock_outs=RULES)
FAILS = pd.DataFrame({"Debt too high": TABLE.dti > 43, "No address": TABLE.home == "NONE FIXED"})
PASSES_THE_SCORE = FITTED.predict_proba(TABLE[SCORED])[:, 1] < 0.5
ACCEPTED = PASSES_THE_SCORE & ~FAILS.any(axis=1).to_numpy()
QUICK = {"radius": 0.1, "budget": 1000, "allow_real_rows": True, "gaming": False}


def bound(model=MODEL, table=TABLE, **space):
    return bind(model, table, vs.FeatureSpace(**space))


def listed(told):
    return [[label for label in row if label] for row in zip(*told.columns().values(), strict=True)]


@pytest.mark.parametrize(
    "model",
    [
        MODEL,
        vs.wrap(
            lambda rows: FITTED.predict_proba(rows[SCORED])[:, 1],
            favourable=0,
            cutoff=0.5,
            knock_outs=RULES | {"Debt too high": lambda rows: rows.dti > 43},
        ),
    ],
    ids=["estimator", "functions"],
)
def test_a_rule_refuses_whatever_the_score_and_its_column_is_the_models(model):
    np.testing.assert_array_equal(model.margin(TABLE) >= 0, ACCEPTED)
    population = bound(model)
    np.testing.assert_array_equal(population.table.favourable, ACCEPTED)
    assert population.encoding.published == list(TABLE) and not population.encoding.unread
    assert not population.is_linear and str(population.model_class) == "tree ensembles"
    assert "No address (home == 'none fixed')" in str(population.model)


def test_a_score_that_knows_no_names_gets_only_its_own_columns():
    unnamed = LogisticRegression().fit(TABLE[SCORED].to_numpy(), ~PASSES_THE_SCORE)
    model = vs.wrap(unnamed, favourable=False, knock_outs=RULES)
    expected = ~unnamed.predict(TABLE[SCORED].to_numpy()) & ~FAILS.any(axis=1)
    np.testing.assert_array_equal(bound(model, features=SCORED).table.favourable, expected)


def test_a_points_table_takes_them_too():
    card = pd.DataFrame({"column": "age", "bin": ["[0, 35)", "[35, inf)"], "points": [0, 10]})
    population = bound(vs.PointsTable(card, 5, knock_outs=RULES))
    expected = (TABLE.age >= 35) & ~FAILS.any(axis=1)
    np.testing.assert_array_equal(population.table.favourable, expected)
    assert population.encoding.published == ["age", "dti", "home"]
    assert str(population.model_class) == "tree ensembles"


def test_a_rule_that_nobody_fails_still_reads_its_column():
    population = bound(vs.wrap(FITTED, False, knock_outs={"Debt too high": "dti > 500"}))
    assert population.encoding.published == [*SCORED, "dti"] and not population.is_linear


@pytest.mark.parametrize(
    ("rule", "column", "expected"),
    [
        ("x > 0.43", pd.Series([0.43, 0.44, None], dtype="float32"), [False, True, False]),
        ("not x <= 4", pd.Series([4, 5, None], dtype="Int64"), [False, True, False]),
        ("x >= 4 or x == -9", pd.Series([4, 3, -9]), [True, False, True]),
        ("x != 'own'", pd.Series(["Own", "rent", None], dtype="category"), [False, True, False]),
        ("x == True", pd.Series([True, False, None], dtype="boolean"), [True, False, False]),
        ("1 / x > 5", pd.Series([0.0, 1.0, 0.2]), [True, False, False]),
    ],
)
def test_only_a_condition_that_is_true_refuses(rule, column, expected):
    model = vs.wrap(lambda t: np.ones(len(t)), 1, output="logit", knock_outs={"Policy": rule})
    assert (model.margin(pd.DataFrame({"x": column})) < 0).tolist() == expected


def test_a_code_that_a_rule_would_take_for_an_amount_is_asked_about():
    table, special = TABLE.assign(bureau=np.resize([-9, 450, 600, 700], N)), {"bureau": [-9]}

    def with_rule(rule):
        return vs.wrap(FITTED, False, knock_outs={"Poor record": rule})

    with pytest.raises(vs.VsexploreError, match="special code -9 of 'bureau'"):
        bound(with_rule("bureau < 500"), table, special=special)
    for ending, failing in ((" or bureau == -9", [-9, 450]), (" and bureau != -9", [450])):
        population = bound(with_rule(f"bureau < 500{ending}"), table, special=special)
        expected = PASSES_THE_SCORE & ~table.bureau.isin(failing)
        np.testing.assert_array_equal(population.table.favourable, expected)


@pytest.mark.parametrize(
    ("rules", "space", "message"),
    [
        (["dti > 43"], {}, "knock_outs must give each rule's name"),
        ({"Debt": 43}, {}, "knock_outs must give each rule's name"),
        ({"-": "dti > 43"}, {}, "words of its own"),
        ({"Debt": "dti > 43", "debt ": "dti > 50"}, {}, "words of its own"),
        ({"Debt": "dit > 43"}, {}, "The knock-out 'Debt' needs the column 'dit'"),
        ({"Debt": "dti + 43"}, {}, "cannot be read"),
        ({"Home": "home == 'rented'"}, {}, "'rented', which no row has.*mean 'RENT'"),
        ({"Debt": "dti > 43"}, {"identifiers": ["dti"]}, "listed under identifiers"),
        ({"Age": "age < 21"}, {}, "called what a column is"),
    ],
)
def test_bad_rules_name_their_cause(rules, space, message):
    with pytest.raises(vs.VsexploreError, match=message):
        Reasoner.of(vs.Reasons(), bound(vs.wrap(FITTED, False, knock_outs=rules), **space), None)


def test_coverage_does_not_reach_across_a_rule():
    model = vs.wrap(FITTED, False, knock_outs={"Just so": "49.99 < income < 50"})
    table = pd.concat([pd.DataFrame({"income": [50.2], "age": 60}), TABLE[SCORED]])
    found = vs.coverage(model, table, rows=[0], space=vs.FeatureSpace(scale="none"))
    assert found["centred"].iloc[0] <= 0.2 and found["method"].iloc[0] == "black box"


@pytest.mark.parametrize("count", [1, 3])
def test_failed_rules_come_first_and_the_score_follows_if_it_refuses(count):
    population = bound()
    told = Reasoner.of(vs.Reasons(count), population, None).explain(population.table)
    shortfalls = (TABLE[SCORED] - TABLE[SCORED].mean()) * FITTED.coef_[0]
    for row, reasons in enumerate(listed(told)):
        own = shortfalls.loc[row][shortfalls.loc[row] > 0].nlargest(2).index
        expected = [*FAILS.columns[FAILS.loc[row]], *([] if PASSES_THE_SCORE[row] else own)]
        assert reasons == expected[:count]
    assert (FAILS.sum(axis=1) == 2).any() and not told.are_untrue.any()

    weights = np.zeros(population.encoding.dims)
    weights[:2] = -FITTED.coef_[0] * TABLE[SCORED].std(ddof=0)
    compared, letters = told.comparisons(range(N)), Letters.of(told[~ACCEPTED])
    assert ((compared.above - compared.below) @ weights > 0).all()
    assert (letters.statements(slice(None)) @ weights >= -1e-9).all()


@pytest.mark.slow
def test_a_rules_name_goes_through_an_audit_and_onto_the_public_page(tmp_path):
    rows = pd.concat(
        [TABLE[FAILS.all(axis=1)][:1], TABLE[~PASSES_THE_SCORE][:2], TABLE[ACCEPTED][:3]]
    )
    options = QUICK | {"reasons": vs.Reasons(2), "model_class": "linear"}
    result = vs.audit(MODEL, TABLE, rows, **options)
    page = (result.save(tmp_path / "run") / "release.html").read_text(encoding="utf-8")
    assert re.search(r"Debt too high dti: [\d.]+ No address home: ", Page(page).text)
    assert "dti &gt; 43" not in page
    again = vs.audit(MODEL, TABLE, vs.read_table(tmp_path / "run" / "release.csv"), **options)
    assert again.verdict == "safe"
    assert again.release["reason_1"].tolist() == result.release["reason_1"].tolist()


@pytest.mark.parametrize(
    ("dti", "reasons", "is_true"),
    [
        (50, ["debt too high", "income"], True),
        (30, ["Debt too high", "income"], False),
        (50, ["income", "Debt too high"], False),
        (50, ["income", None], False),
    ],
)
def test_a_list_that_misstates_a_rule_is_in_doubt(dti, reasons, is_true):
    row = pd.DataFrame({"income": [10], "age": 45, "dti": dti, "home": "OWN"})
    population = bind(MODEL, TABLE, vs.FeatureSpace(), release=row)
    stated = {"release": pd.DataFrame([reasons], columns=["reason_1", "reason_2"])}
    shown = ShownReasons.of(vs.Reasons(2), population, population.proposed, stated)
    assert (not shown.doubts) == is_true


def test_no_refusal_is_published_without_a_reason():
    table, options = games.applicants(300), QUICK | {"reasons": vs.Reasons(2)}
    strict = vs.LinearModel({"income": 1.0}, bias=-60_000)  # It refuses some above the average.
    rows = pd.DataFrame({"income": [55_000, 30_000, 70_000]})
    result = vs.audit(strict, table, rows, **options)
    assert result.verdict == "inconclusive"
    assert re.search(r"rows 1 \(.* have no reason", result.summary["doubts"][0])

    result = vs.explore(
        strict, table, explainer=vs.KMedoids(12), levels=[0], baseline=False, **options
    )
    refused = result.release[result.release["decision"] == "refused"]
    assert set(refused["reason_1"]) == {"income"} and refused["income"].max() < table.income.mean()
    assert "have no reason, and are left out" in " ".join(result.summary["notes"])


def lender(n=1000):
    """Its rule reads a column that the score does not. One step of each column is 1."""
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(n, 3)), columns=["pay", "age", "dti"]
    )
    model = vs.wrap(
        lambda t: t.pay + t.age + 1.5, 1, output="logit", knock_outs={"Debt too high": "dti > 0.8"}
    )
    space = vs.FeatureSpace(scale="none", limits=dict.fromkeys(table, (None, None)))
    return model, table, space


def test_the_ceiling_counts_those_who_must_mend_a_rule_and_the_score():
    model, table, space = lender(4000)
    game = games.game_of(table[:0], table, model, space, radius=0.5)
    rows = table.iloc[game.players]
    by_score, by_rule = (-(rows.pay + rows.age + 1.5) / 2**0.5).clip(0), (rows.dti - 0.8).clip(0)
    can_win = (np.hypot(by_score, by_rule) < 0.5).to_numpy()
    needs_both = can_win & (by_score > 0) & (by_rule > 0)
    assert not game.in_reach[~can_win].any() and game.in_reach[can_win].mean() > 0.99
    assert needs_both.sum() > 20 and game.in_reach[needs_both].mean() > 0.8


def test_examples_on_both_sides_of_a_limit_give_it_away():
    model, table, space = lender()
    rows = pd.DataFrame(
        {"pay": [2, -2, 1, 0], "age": [1, -1, 1, -3], "dti": [0.82, 0.78, -1, 0]}, dtype=float
    )
    options = QUICK | {"radius": 0.3, "kappa": 0.9, "budget": 20, "reasons": vs.Reasons(2)}
    result = vs.audit(model, table, rows, space=space, model_class="linear", **options)
    refused = table[model.margin(table) < 0]
    only_the_rule = refused.dti.between(0.8, 1.1) & (refused.pay + refused.age > -1.5)
    assert result.verdict == "unsafe"
    assert result.summary["tempted"]["added"] > 0.7 * 1000 * only_the_rule.mean()


def test_what_a_notice_tells_of_a_rule_is_not_put_down_to_the_release():
    model, table, space = lender()
    options = QUICK | {"radius": 0.3, "applicants": vs.Applicants(notice=vs.Reasons(2))}
    result = vs.audit(model, table, [], space=space, model_class="linear", **options)
    refused = table[model.margin(table) < 0]
    only_the_rule = refused.dti.between(0.8, 1.1) & (refused.pay + refused.age > -1.5)
    assert result.summary["tempted"]["without"] > 0.9 * 1000 * only_the_rule.mean()


@pytest.mark.slow
def test_lightgbm_on_hmeq_with_two_knock_outs(shared):
    lightgbm = pytest.importorskip("lightgbm")
    table = vs.read_table(shared("data/hmeq.csv.gz"))
    bad, typed = table.pop("BAD"), table.astype({"REASON": "category", "JOB": "category"})
    trees = lightgbm.LGBMClassifier(n_estimators=40, n_jobs=1, verbose=-1).fit(typed, bad)
    approved = (
        (trees.predict_proba(typed)[:, 1] < 0.2) & ~(table.DEBTINC > 43) & ~(table.DELINQ > 2)
    )
    rules = {"Debt too high": "DEBTINC > 43", "Too many late payments": "DELINQ > 2"}
    result = vs.explore(
        vs.wrap(trees, favourable=0, cutoff=0.2, knock_outs=rules),
        table.assign(made=np.where(approved, "approve", "decline")),
        radius=0.05,
        space=vs.FeatureSpace(mutable=["YOJ", "VALUE"]),
        decisions="made",
        reasons=vs.Reasons(2),
        strategy="designed",
        baseline=False,
        gaming=False,
    )
    assert result.summary["model"]["decisions_checked"] and not result.summary["doubts"]
    assert np.isfinite(result.summary["tempted"]["upper"])
    rows = result.judged
    assert ((rows["reason_1"] != "") == (rows["decision"] == "refused")).all()
    assert ((rows["reason_1"] == "Debt too high") == (rows["DEBTINC"] > 43)).all()
    is_named = (rows[["reason_1", "reason_2"]] == "Too many late payments").any(axis=1)
    assert (is_named == (rows["DELINQ"] > 2)).all()
    print(result, rows.iloc[:, -3:])
