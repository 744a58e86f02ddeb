import io

import numpy as np
import pandas as pd
import pytest
from cases import applicants
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.binding.population import bind

# As scorecardpy writes it.
CARD = pd.read_csv(
    io.StringIO(
        """variable;bin;points
basepoints;;450
age;-9;-30
age;[-inf,26.0);-20
age;[26.0,35.0)%,%missing;5
age;[35.0,inf);25
housing;own%,%for free;10
housing;rent, shared%,%missing;-15
"""
    ),
    sep=";",
)
PEOPLE = pd.DataFrame(
    {"housing": ["own", "For free", "rent, shared", None, "own"], "age": [25.9, 26, 35, np.nan, -9]}
)
POINTS = np.array([440, 465, 460, 440, 430])


def fitted_card(X, defaults, digits=2, **options):
    scaling = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(BinningProcess(list(X), **options), LogisticRegression(), "pdo_odds", scaling)
    return card.fit(X, defaults, None, "empirical", "empirical", show_digits=digits)


def exports(table, folder):
    table.to_csv(folder / "card.csv")
    table.to_excel(folder / "card.xlsx", index=False)
    return table, folder / "card.csv", str(folder / "card.xlsx")


def test_scorecardpys_table_in_each_form(tmp_path):
    merged = CARD.assign(variable=CARD["variable"].mask(CARD["variable"].duplicated()))
    for table in (*exports(CARD, tmp_path), dict(list(CARD.groupby("variable"))), merged):
        np.testing.assert_allclose(vs.PointsTable(table, cutoff=460).margin(PEOPLE), POINTS - 460)
    low_is_good = vs.PointsTable(CARD, 460, favourable="below").margin(PEOPLE) >= 0
    np.testing.assert_array_equal(low_is_good, POINTS < 460)


@pytest.mark.parametrize("special", [[-9], {"no record": [-9]}], ids=["listed", "named"])
@pytest.mark.parametrize("text", ["str", object])
def test_optbinnings_table_gives_its_scores(special, text, tmp_path):
    X, outcome = applicants(1500)
    X = X.drop(columns="applicant_id").assign(
        income=X["income"].mask(X.index % 9 == 0, -9).mask(X.index % 11 == 0),
        housing=X["housing"].mask(X.index % 3 == 0, "parents' home").astype(text),
        branch=X.index % 4,
        **{"debt ratio": X["debt ratio"].round(1)},
    )
    card = fitted_card(
        X, outcome == "default", special_codes=special, categorical_variables=["branch"]
    )
    for table in (*exports(card.table(), tmp_path), card.table("detailed")):
        margins = vs.PointsTable(table, 500, special=special).margin(X.iloc[:, ::-1])
        np.testing.assert_allclose(margins + 500, card.score(X))


def test_optbinnings_decision_on_every_row_of_hmeq(shared, tmp_path):
    X = vs.read_table(shared("data/hmeq.csv.gz"))
    card = fitted_card(X.drop(columns="BAD"), X["BAD"], digits=8)
    cutoffs = np.quantile(card.score(X), [0.1, 0.3, 0.5]).round(3)
    for table, cutoff in zip(exports(card.table(), tmp_path), cutoffs, strict=True):
        population = bind(vs.PointsTable(table, cutoff), X, vs.FeatureSpace())
        np.testing.assert_array_equal(population.table.favourable, card.score(X) >= cutoff)
    assert population.model_class.depth == 1 and "BAD" not in population.encoding.columns


def test_rows_that_the_rounding_of_an_edge_could_decide_are_named():
    table = card("(-inf, 28.63)", "[28.63, inf)", "Special", "Missing")
    people = pd.DataFrame({"age": [28.62, 28.627, 28.633, 28.64]}, index=list("abcd"))
    population = bind(vs.PointsTable(table, 1, special=[]), people, vs.FeatureSpace())
    assert [note[:23] for note in population.notes] == ["Rows 2, 3 (counting fro"]
    with pytest.raises(vs.VsexploreError, match="more digits"):
        bind(vs.PointsTable(table, 1), pd.concat([people] * 10), vs.FeatureSpace())


def card(*bins):
    return pd.DataFrame({"column": "age", "bin": bins, "points": range(len(bins))})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (card("[0, 26)", "[27, inf)"), r"'age'.* gap between \[0.0, 26.0\) and \[27.0"),
        (card("[0, 26)", "(26, inf)"), "gap"),
        (card("[0, 26]", "[26, inf)"), "overlap"),
        (card("[0, 30)", "[26, inf)"), "overlap"),
        (card("[26, 0)"), "from 26 down to 0"),
        (card("a", "b%,%A"), "'A' in two bins"),
        (card("[0, 26)", "old"), "'old' among the intervals"),
        (card("[0, 26)", "[26, inf)"), "holds nan, -9.0, for which the points table has no bin"),
        (card("[0, 25]", "[26, 99]", "Missing", "-9"), "holds 25.9, for which"),
        (card("[0, 26)").assign(points="many"), "number of points"),
        (card("[0, 26)").rename(columns={"bin": "range"}), "headings"),
    ],
)
def test_flaws_are_named(table, message):
    with pytest.raises(vs.VsexploreError, match=message):
        vs.PointsTable(table, 1).margin(PEOPLE)


def test_bins_that_meet_in_other_ways_and_points_that_just_reach_the_cut_off():
    people = pd.DataFrame({"age": [-1, 0, 9.99, 10, -9]})
    table = card("(-inf, 0)", "0", "(0, 9.99]", "[10, inf)", "Special")
    margins = vs.PointsTable(table, 0, special={"AGE": [-9]}).margin(people)
    assert margins.tolist() == [0, 1, 2, 3, 4]
    tenths = pd.DataFrame({"column": ["base", "age"], "bin": [None, "0"], "points": [0.1, 0.7]})
    assert vs.PointsTable(tenths, 0.8).margin(people[1:2]) >= 0
    with pytest.raises(vs.VsexploreError, match="'agee', which is no column"):
        vs.PointsTable(table, 0, special={"agee": [-9]})


def test_declared_codes_are_never_binned_as_amounts_unasked():
    table, space = card("(-inf, 30)", "[30, inf)", "Special", "Missing"), {"special": {"age": [-9]}}
    with pytest.raises(vs.VsexploreError, match="special codes and a Special bin"):
        bind(vs.PointsTable(table, 1), PEOPLE, vs.FeatureSpace(**space))
    told = bind(
        vs.PointsTable(table, 1, special=space["special"]), PEOPLE, vs.FeatureSpace(**space)
    )
    assert told.table.margins.tolist() == [-1, -1, 0, 2, 1]


@pytest.fixture(scope="module")
def small_ratios():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 70, 1500), "use": rng.beta(1, 30, 1500)})
    merit = (X["age"] - 40) / 15 - 30 * (X["use"] - 0.03)
    return X, (merit + rng.logistic(size=1500) < 0).astype(int)


def test_optbinnings_category_called_missing_is_not_its_bin_for_gaps(small_ratios):
    X, defaults = small_ratios
    X = X.assign(home=np.where((X.index % 3 == 0) & (defaults == 1), "Missing", "own"))
    X["home"] = X["home"].mask(X.index % 7 == 0).mask(X.index % 13 == 0, "Missing")
    fitted = fitted_card(X, defaults, digits=8)
    population = bind(vs.PointsTable(fitted.table(), 0, special=[]), X, vs.FeatureSpace())
    np.testing.assert_allclose(population.table.margins, fitted.score(X))


@pytest.mark.parametrize("digits", [0, 1, 2, 3])
@pytest.mark.parametrize("special", [[-9], {"no file": [-9]}], ids=["listed", "named"])
def test_every_row_that_rounding_decides_wrongly_is_marked(digits, special, small_ratios):
    X, defaults = small_ratios
    fitted = fitted_card(X, defaults, digits, special_codes=special)
    table, scores, n_wrong = fitted.table(), fitted.score(X), 0
    tables = [
        table,
        table.rename(columns=str.lower),
        table[~table["Bin"].isin(["Special", "no file"])],
    ]
    tables += [table[table["Bin"].str.contains(",")]] if digits else []
    for each in tables:
        for cutoff in np.quantile(scores, [0.2, 0.5, 0.8]) + 1e-6:
            model = vs.PointsTable(each, cutoff, special=special if len(each) == len(table) else [])
            wrong = (model.margin(X) >= 0) != (scores >= cutoff)
            assert model.decided_by_rounding(X)[wrong].all()
            n_wrong += wrong.sum()
    assert n_wrong


def test_roundings_that_cancel_when_all_go_one_way_are_marked():
    rising = card("(-inf, 0.25)", "[0.25, inf)")
    table = pd.concat([rising, rising.assign(column="debt", points=[1, 0])])
    people = pd.DataFrame({"age": [0.251, 0.251], "debt": [0.249, 0.3]})
    assert vs.PointsTable(table, 2).decided_by_rounding(people).tolist() == [True, False]
    assert vs.PointsTable(table, 1).decided_by_rounding(people).tolist() == [True, True]


@pytest.mark.parametrize(
    ("bins", "options"),
    [
        (("(-inf, 30)", "[30, inf)", "Missing"), {}),
        (("< 30", ">= 30", "Special", "Missing"), {}),
        (("[-inf,30.0)", "[30.0,inf)"), {}),
        (("(-inf, 30.00)", "[30.00, inf)", "Special", "Missing"), {"edges": "exact"}),
    ],
)
def test_exact_edges_raise_no_alarm(bins, options):
    people = pd.DataFrame({"age": [29, 30] * 50})
    model = vs.PointsTable(card(*bins), 1, special=[], **options)
    assert bind(model, people, vs.FeatureSpace()).notes == ()
    with pytest.raises(vs.VsexploreError, match="more digits"):
        bind(vs.PointsTable(card(*bins), 1, special=[], edges="rounded"), people, vs.FeatureSpace())
