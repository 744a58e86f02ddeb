"""Points tables, knock-outs, statistical files and decision words, where they meet."""

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.binding.population import bind

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"dti": RNG.uniform(5, 60, 200).round(1) + 0.03, "housing": RNG.choice(["own", "rent"], 200)}
)
BINS = [("dti", "< 35", 25), ("dti", ">= 35", 5), ("housing", "own", 30), ("housing", "rent", 10)]
SPACE = vs.FeatureSpace()


def card(bins=BINS, cutoff=40, **options):
    return vs.PointsTable(
        pd.DataFrame(bins, columns=["column", "bin", "points"]), cutoff, **options
    )


def test_a_rule_or_a_bin_for_a_code_that_became_a_gap_is_refused(tmp_path):
    pyreadstat, path = pytest.importorskip("pyreadstat"), tmp_path / "applicants.sav"
    bureau = np.where(np.arange(200) < 30, -9.0, RNG.integers(550, 800, 200))
    pyreadstat.write_sav(TABLE.assign(bureau=bureau), path, missing_ranges={"bureau": [-9]})
    binned = [("bureau", "-9", -50), ("bureau", "Missing", 0), ("bureau", "[0, inf)", 0)]
    ruled = card(knock_outs={"Poor file": "bureau < 500 or bureau == -9"})
    for model in (ruled, card([*BINS, *binned])):
        with pytest.raises(vs.VsexploreError, match=r"code -9 of 'bureau'.*codes=\['bureau'\]"):
            bind(model, vs.read_table(path), SPACE)
        accepted = bind(model, vs.read_table(path, codes=["bureau"]), SPACE).table.favourable
        assert accepted.any() and not accepted[:30].any()


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float64"])
def test_an_amount_on_an_edge_gets_the_same_bin_in_any_precision(dtype):
    bins = [("ltv", "< 0.35", 30), ("ltv", "[0.35, 0.7)", 20), ("ltv", ">= 0.7", 10)]
    rows = pd.DataFrame({"ltv": [0.34, 0.35, 0.7]}, dtype=dtype)
    assert card(bins, cutoff=0).margin(rows).tolist() == [30, 20, 10]


@pytest.mark.parametrize("word", ["Constant", "Base", "Offset", "Cut-off score", "Total points"])
def test_an_unnamed_last_row_that_may_be_no_category_is_refused(word):
    with pytest.raises(vs.VsexploreError, match="call the row basepoints"):
        card([*BINS, ("", word, 500)])


def test_rounded_edges_neither_excuse_nor_unsettle_a_row_that_a_rule_refuses():
    bins = [("dti", "(-inf, 35.00)", 25), ("dti", "[35.00, inf)", 5), *BINS[2:]]
    table, rule = TABLE.assign(bankrupt=0), {"Court record": "bankrupt == 1"}
    table.loc[:39] = [35.0, "own", 1]
    assert not bind(card(bins, knock_outs=rule), table, SPACE).table.favourable[:40].any()
    made = (card(bins, knock_outs=rule).margin(table) >= 0) | (table.index < 4)
    table["made"] = np.where(made, "approved", "declined")
    with pytest.raises(vs.VsexploreError, match="add any rule that production applies"):
        bind(card(bins, knock_outs=rule, edges="rounded"), table, SPACE, recorded="made")


@pytest.mark.parametrize(
    ("refusals", "word", "is_banded"),
    [
        (["declined", "referred"], "referred", True),
        (["refused", "review"], "review", True),
        (["review", "review"], "review", False),
        (["refused", "declined"], "declined", False),
    ],
)
def test_naming_a_word_for_refusal_hides_no_band(refusals, word, is_banded):
    rows = pd.DataFrame({"dti": [10.0, 50, 55], "housing": ["own", "rent", "rent"]})
    listed = rows.assign(decision=["accepted", *refusals])
    population = bind(card(), TABLE, SPACE, release=listed, decision_words={"refused": word})
    assert bool(population.doubts) == is_banded


def test_your_own_reasons_serve_a_card_whose_segments_read_other_columns():
    is_thin = np.arange(200) % 3 == 0
    table = TABLE.assign(
        segment=np.where(is_thin, "thin", "thick"),
        bureau=np.where(is_thin, np.nan, RNG.integers(450, 800, 200)),
    )
    rows = [("All", *each) for each in BINS] + [("thin", "basepoints", "", 5)]
    rows += [("thick", "bureau", "< 600", 0), ("thick", "bureau", ">= 600", 20)]
    model = vs.PointsTable(pd.DataFrame(rows, columns=["segment", "column", "bin", "points"]), 50)
    options = {"space": vs.FeatureSpace(immutable=["segment"]), "budget": 20, "gaming": False}
    reasons = vs.Reasons(1, rule=lambda refused: [["dti"]] * len(refused))
    judged = vs.audit(model, table, table[:9], reasons=reasons, **options).judged
    assert set(judged.reason_1[judged.decision == "refused"]) == {"dti"}
