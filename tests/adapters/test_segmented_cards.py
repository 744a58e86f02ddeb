"""A points table that holds a card for each segment."""

import io

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.binding.population import bind

CARDS = pd.read_csv(
    io.StringIO(
        """segment,variable,bin,points
thin,basepoints,,100
thin,age,< 26,5
thin,age,>= 26,28
thick,basepoints,,90
thick,age,< 40,0
thick,age,>= 40,9
thick,arrears,0,35
thick,arrears,1+,2
All,housing,own,7
All,housing,rent,0
"""
    )
)
RNG = np.random.default_rng(0)
IS_THIN = RNG.random(300) < 0.4
X = pd.DataFrame(
    {
        "segment": np.where(IS_THIN, "thin", "thick"),
        "age": RNG.integers(18, 70, 300),
        "arrears": np.where(IS_THIN, np.nan, RNG.integers(3, size=300)),
        "housing": RNG.choice(["own", "rent"], 300),
    }
)
THIN = 100 + np.where(X["age"] < 26, 5, 28)
THICK = 90 + 9 * (X["age"] >= 40) + np.where(X["arrears"] == 0, 35, 2)
SCORES = np.where(IS_THIN, THIN, THICK) + 7 * (X["housing"] == "own").to_numpy()


def bound(cards, table=X, **options):
    return bind(vs.PointsTable(cards, 120, **options), table, vs.FeatureSpace())


def test_each_applicant_gets_their_own_card_and_the_class_is_no_sum():
    population = bound(CARDS)
    np.testing.assert_array_equal(population.table.margins, SCORES - 120)
    assert population.encoding.columns == list(X)
    assert str(population.model_class) == "tree ensembles"
    assert "a card for each segment" in str(population.model)


def test_one_segment_alone_is_a_sum():
    population = bound(CARDS[CARDS["segment"] != "thick"], X[IS_THIN])
    np.testing.assert_array_equal(population.table.margins, SCORES[IS_THIN] - 120)
    assert population.model_class.depth == 1


def test_reasons_are_not_worked_out_from_an_average_over_all_segments():
    with pytest.raises(vs.VsexploreError, match="no one average"):
        Reasoner.of(vs.Reasons(2), bound(CARDS), None)
    thin = bound(CARDS[CARDS["segment"] != "thick"], X[IS_THIN])
    refused = thin.table[~thin.table.favourable]
    given = Reasoner.of(vs.Reasons(1), thin, None).explain(refused)
    assert set(given.columns()["reason_1"]) == {"age"}


def test_segments_under_another_heading_and_by_ranges():
    cards = CARDS.replace({"thin": "< 3", "thick": ">= 3"}).rename(columns={"segment": "accounts"})
    table = X.drop(columns="segment").assign(accounts=np.where(IS_THIN, 2, 3))
    population = bound(cards, table, headings={"segment": "accounts"})
    np.testing.assert_array_equal(population.table.margins, SCORES - 120)
    with pytest.raises(vs.VsexploreError, match=r"headings={'segment': 'accounts'}"):
        bound(cards, table)


def test_a_row_without_a_bin_in_its_own_card_has_no_score():
    moved = X.assign(segment="thick")
    np.testing.assert_array_equal(np.isnan(vs.PointsTable(CARDS, 120).margin(moved)), IS_THIN)
    with pytest.raises(vs.VsexploreError, match="'arrears' holds nan"):
        bound(CARDS, moved)


BY_SEGMENT = {name: rows.drop(columns="segment") for name, rows in CARDS.groupby("segment")}


@pytest.mark.parametrize(
    ("cards", "table", "message"),
    [
        (CARDS, X.drop(columns="segment"), "needs the column 'segment'"),
        (CARDS, X.replace("thin", "new"), "'segment' holds 'new'"),
        (CARDS.replace("All", "common"), X, "No applicant is in .* 'common'"),
        (CARDS.replace("All", None), X, "has no segment"),
        (CARDS.replace("housing", "age"), X, "'age' both for all segments and for 'thin'"),
        (BY_SEGMENT, X, "tell several cards apart"),
        (pd.concat([BY_SEGMENT["thin"], BY_SEGMENT["thick"]], keys=[1, 2]), X, "cards apart"),
    ],
)
def test_segments_are_never_summed_or_dropped(cards, table, message):
    with pytest.raises(vs.VsexploreError, match=message):
        bound(cards, table)
