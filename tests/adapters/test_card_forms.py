"""Points tables as libraries export them and people type them. Nothing in one is passed over."""

import io

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.binding.population import bind

AGES = pd.DataFrame({"age": [18, 25, 26, 34, 35, 80]})
PEOPLE = pd.DataFrame(
    {"age": [22, 26, np.nan, 50, 50], "housing": ["own", "free", "Missing", None, "rent"]}
)
# Each gives these people 440, 475, 450, 466 and 460 points.
EXPORTS = {
    "toad": """,name,value,score
0,age,[-inf ~ 26.0),430
1,age,[26.0 ~ inf),465
2,age,nan,455
3,housing,"own,free",10
4,housing,nan,1
5,housing,else,-5
""",
    "scorecardpy": """,,variable,bin,points
basepoints,0,basepoints,,450.0
age,0,age,missing,5.0
age,1,age,"[-inf,26.0)",-20.0
age,2,age,"[26.0,inf)",15.0
housing,3,housing,missing,1.0
housing,4,housing,"own%,%free",10.0
housing,5,housing,"Missing%,%rent",-5.0
""",
    "R": """"","variable","bin","woe","points","count","count_distr","neg","pos","posprob","breaks"
"1","basepoints",NA,NA,450,NA,NA,NA,NA,NA,NA
"2","age","missing",-0.1,5,10,0.1,8,2,0.2,"missing"
"3","age","[-Inf,26)",0.5,-20,30,0.3,20,10,0.33,"26"
"4","age","[26, Inf)",-0.3,15,60,0.6,50,10,0.17,"Inf"
"5","housing","missing",0,1,10,0.1,8,2,0.2,"missing"
"6","housing","own%,%free",-0.2,10,50,0.5,42,8,0.16,"own%,%free"
"7","housing","Missing%,%rent",0.2,-5,40,0.4,28,12,0.3,"Missing%,%rent"
""",
    "ends": """Characteristic,Attribute,Min,Max,Points
Intercept,,,,450
age,,,25,-20
,,26,,15
,Missing,,,5
housing,own,,,10
,,free,free,10
,['Missing' 'rent'],,,-5
,Missing,,,1
""",
}


def card(*bins):
    return pd.DataFrame({"column": "age", "bin": bins, "points": range(len(bins))})


def scores(table, people=AGES, **options):
    return vs.PointsTable(table, 0, **options).margin(people).tolist()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "card.csv").write_text(text, encoding="utf-8")
        return tmp_path / "card.csv"

    return save


@pytest.mark.parametrize("maker", EXPORTS)
def test_each_export_gives_its_scores_in_each_form(maker, saved, tmp_path):
    frame = pd.read_csv(io.StringIO(EXPORTS[maker]))
    indexed = pd.read_csv(io.StringIO(EXPORTS[maker]), index_col=[0, 1])
    frame.to_excel(tmp_path / "card.xlsx", startrow=2, startcol=1)
    for table in (saved(EXPORTS[maker]), frame, indexed, tmp_path / "card.xlsx"):
        assert scores(table, PEOPLE) == [440, 475, 450, 466, 460]
    population = bind(vs.PointsTable(frame, 0), PEOPLE, vs.FeatureSpace())
    assert population.table.margins.tolist() == [440, 475, 450, 466, 460]
    assert population.table.rows["housing"].nunique(dropna=False) == 5 and not population.notes


def test_toads_dictionary_and_a_comma_that_only_toad_joins_by():
    by_bin = {"own,free": 1, "Missing": 2, "rent, shared": 3}
    people = pd.DataFrame({"housing": ["free", "Missing", "rent, shared"]})
    assert scores({"housing": by_bin}, people) == [1, 2, 3]
    with pytest.raises(vs.VsexploreError, match="holds nan"):
        scores({"housing": by_bin}, pd.DataFrame({"housing": [np.nan]}))
    others = pd.DataFrame({"column": "housing", "bin": [*by_bin, "else"], "points": 1})
    with pytest.raises(vs.VsexploreError, match="holds 'free'"):
        scores(others, people)


@pytest.mark.parametrize(
    "bins",
    [
        ("< 26", "26 <= age < 35", ">= 35"),
        ("Age<=25", "25 < x <= 34", "34 < AGE"),
        ("\u2264 25", "26 \u2013 34", "\u2265 35"),
        ("18-25", "26 to 34", "35+"),
        ("18.0-25.0", "26.0-34.0", "35.0-99.5"),
        ("<26", "26-35", ">=35"),
        ("<= 25", "25-34", "> 34"),
        ("low-<26", "26 -< 35", "35-high"),
        ("age < 26", "age >= 26 and age < 35", "[35; \u221e)"),
        ("< 25,5", "[25,5; 34,5)", ">= 34,5"),
        ("[-Inf,2.6e+01)", "[26 ~ 35)", "[35, Inf)"),
    ],
)
def test_each_way_to_write_a_range(bins):
    assert scores(card(*bins)) == scores(card(*bins)[::-1]) == [0, 0, 1, 1, 2, 2]


def test_negative_ends_and_single_values_between_ranges():
    table, people = card("< -5", "-5--1", "0", "1", "> 1"), pd.DataFrame({"age": range(-6, 3)})
    assert scores(table, people) == [0, 1, 1, 1, 1, 1, 2, 3, 4]


def test_an_end_that_two_ranges_share_is_asked_about():
    ends = pd.DataFrame({"variable": "age", "from": [18, 26, 35], "to": [26, 35, 80]})
    for table in (ends.assign(points=range(3)), card("18-26", "26-35", "35-80")):
        with pytest.raises(vs.VsexploreError, match="closed='left' if 26 is in the upper"):
            scores(table)
        assert scores(table, closed="left") == [0, 0, 1, 1, 2, 2]
        assert scores(table, closed="right") == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("seed", range(10))
def test_random_cards_agree_with_pandas(seed):
    rng, right = np.random.default_rng(seed), bool(seed % 2)
    edges = [-np.inf, *np.unique(rng.integers(-40, 40, 12) / 4), np.inf]
    people = pd.DataFrame({"age": rng.integers(-100, 100, 300) / 8})
    expected = pd.cut(people["age"], edges, right=right)
    bins, below = expected.cat.categories, "<" if right else "<="
    chains = [f"{x.left} {below} age {'<=' if right else '<'} {x.right}" for x in bins]
    ends = card(*bins).drop(columns="bin").assign(low=bins.left, high=bins.right)
    for table in (card(*bins), card(*chains), ends):
        found = scores(table.sample(frac=1, random_state=seed), people, closed=bins.closed)
        assert found == expected.cat.codes.tolist()


def test_bands_that_the_table_holds_by_name_stay_categories():
    people = pd.DataFrame({"age": ["3-5", "<1", "retired", "1-3", "<1"]})
    model = vs.PointsTable(card("<1", "1-3", "3-5", "retired"), 0)
    assert bind(model, people, vs.FeatureSpace()).table.margins.tolist() == [2, 0, 3, 1, 0]


def test_a_category_called_missing_shares_the_bin_for_gaps_unless_it_has_its_own():
    people = pd.DataFrame({"age": ["young", "Missing", None]})
    for bins, expected in [
        (("young", "Missing"), [0, 1, 1]),
        (("young", "Missing", "nan"), [0, 1, 2]),
    ]:
        population = bind(vs.PointsTable(card(*bins), 0), people, vs.FeatureSpace())
        assert population.table.margins.tolist() == expected
    with pytest.raises(vs.VsexploreError, match="may have been the points table's category 'None'"):
        bind(vs.PointsTable(card("young", "None", "Missing"), 0), people, vs.FeatureSpace())


def test_declared_headings():
    table = card("< 26", ">= 26").set_axis(["Driver", "Band", "Score - Final"], axis=1)
    table = table.assign(Score=[0.4, 0.6], Owner="risk")
    headings = {"column": "driver", "bin": "Band", "points": "Score - Final"}
    assert scores(table, headings=headings | {"unused": ["Score", "Owner"]}) == [0, 0, 1, 1, 1, 1]
    for wrong, message in [
        (None, "begins with 'Driver', 'Band'"),
        (headings, "column 'Score' .* not understood"),
        (headings | {"segment": "File"}, "You declared .*'File'"),
        ({"point": "Score"}, "Did you mean 'points'"),
        (["Driver"], "headings must be like"),
    ]:
        with pytest.raises(vs.VsexploreError, match=message):
            scores(table, headings=wrong)


PLAIN = "column,bin,points\nage,< 26,10\nage,>= 26,30\n"


@pytest.mark.parametrize(
    "row", ["Base points,,7", "(Intercept),-,7", ",Base score,7", "const,NA,7"]
)
def test_base_points_go_by_their_name(row, saved):
    assert scores(saved(f"Scorecard 2\n\n{PLAIN}{row}"), AGES[1:3]) == [17, 37]


def test_an_appended_row_may_repeat_a_number_of_the_index():
    table = pd.concat([card("< 20", "20-25", "26-30", "31-34"), card("35+")])
    assert scores(table) == [0, 1, 2, 3, 0, 0]


def test_a_column_may_have_the_name_of_base_points(saved):
    people = pd.DataFrame({"base_score": [20, 30]})
    assert scores(saved(PLAIN.replace("age", "base_score")), people) == [10, 30]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "Cut-off,,20", r"line 4 \('Cut-off', '20'\) is no bin"),
        (PLAIN + "\nMaximum,-,30", "line 5 .* is no bin"),
        (PLAIN + ",Cut-off,20", "is no bin"),
        (PLAIN + ",,40", "is no bin"),
        (PLAIN + "Approved in May", "line 4 .* lacks a number of points"),
        (PLAIN + "basepoints,,1\nIntercept,,2", "base points a second time"),
        (PLAIN + "age,Missing,inf", "line 4 .* plain number"),
        (PLAIN + "age,Missing,1\nage,Missing,2", "missing values in two bins"),
        (PLAIN + "AGE,< 26,1\nAGE,>= 26,2", "overlap"),
        (PLAIN + "age,Missing,1,000", "'000' in an index or a column without a heading"),
        (PLAIN + 'age,"Missing,1\n', "stray quote"),
        ("Base points: 450\n" + PLAIN, "line 1 .* above the headings"),
        (PLAIN.replace("26", "26.000"), "marks for thousands"),
        (PLAIN.replace("< 26", "income < 26"), "'income < 26' among the intervals"),
        (PLAIN.replace(">=", ">"), "gap"),
        (PLAIN.replace(",", ";").replace("30", "1.200"), "line 3 .* plain number"),
        ("column,bin,points,weight\nage,< 26,1,2", "'weight' .* not understood"),
        ("column,bin,points,points\nage,< 26,1,2", "'points' .* not understood"),
        ("column,bin,low,high,points\nage,< 26,,30,2", "a bin and other ends"),
        ("column,bin,points\nbasepoints,,1", "only base points"),
        ("column,bin,points\n", "needs rows"),
    ],
)
def test_what_cannot_be_used_is_refused(text, message, saved):
    with pytest.raises(vs.VsexploreError, match=message):
        scores(saved(text))


@pytest.mark.parametrize(("cell", "cause"), [("#REF!", "bin '#REF!'"), ("=A9", "saved result")])
def test_a_broken_cell_of_a_workbook_is_not_the_bin_for_gaps(tmp_path, cell, cause):
    card("< 26", ">= 26", cell).to_excel(tmp_path / "card.xlsx", index=False)
    with pytest.raises(vs.VsexploreError, match=cause):
        scores(tmp_path / "card.xlsx")


def test_a_workbook_of_several_cards_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "cards.xlsx") as book:
        card("< 26", ">= 26").to_excel(book, sheet_name="2023")
        card("< 35", ">= 35").to_excel(book, sheet_name="2024")
    assert scores(path, sheet=2024) == [0, 0, 0, 0, 1, 1]
    with pytest.raises(vs.VsexploreError, match="Choose one"):
        scores(path)


def test_the_limit_on_bins(saved):
    rows = [f"age,{n},{n}" for n in range(10_001)]
    for table in (saved("\n".join(["column,bin,points", *rows])), card(*range(10_001))):
        with pytest.raises(vs.VsexploreError, match="more than 10,000 rows"):
            scores(table)
