"""What may not be guessed: a category in `valid`, an unscored lie, a third kind of decision."""

import games
import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.binding.population import bind

TABLE = games.applicants(200)
HOMES = pd.DataFrame(
    {"home": np.resize(["OWN", "RENT"], 200), "grade": np.resize([1, 2, 3], 200)}
).assign(equity=lambda t: (t.home == "OWN") * np.arange(200.0))
BY_EQUITY = vs.wrap(lambda t: t.equity + t.grade - 50, 1, output="logit")


@pytest.mark.parametrize("spelling", ["OWN", "own", " Own"])
def test_valid_knows_a_category_in_any_letter_case(spelling):
    space = vs.FeatureSpace(valid=f"home == '{spelling}' or equity == 0")
    encoding = bind(BY_EQUITY, HOMES, space).encoding
    lies = encoding.values(HOMES.assign(equity=HOMES.equity + 1))
    assert encoding.is_valid(lies).tolist() == (HOMES.home == "OWN").tolist()


@pytest.mark.parametrize(
    ("valid", "table", "message"),
    [
        ("home == 'owner' or equity < 150", HOMES, "'owner', which no row has.*mean 'OWN'"),
        ("home != 'owner'", HOMES, "'owner', which no row has"),
        ("4 == grade or equity < 150", HOMES, "'grade' with 4, which no row has"),
        ("equity != 'none'", HOMES, "'none', which no row has"),
        ("home == 'own'", HOMES.replace("RENT", "Own"), "could mean any of 'OWN', 'Own'"),
    ],
)
def test_valid_may_name_only_the_categories_that_exist(valid, table, message):
    with pytest.raises(vs.VsexploreError, match=message):
        bind(BY_EQUITY, table, vs.FeatureSpace(valid=valid, categorical=["grade"]))


def test_a_lie_without_a_score_stops_the_run_unless_it_is_ruled_out():
    table = TABLE[TABLE.debt < 16_000]

    def score(rows):
        return np.where(rows.debt < 16_000, games.MODEL.margin(rows), np.nan)

    model = vs.wrap(score, 1, output="logit")
    with pytest.raises(vs.VsexploreError, match=r"no score \(NaN\) for some lies"):
        games.game_of(table[:0], table, model, model_class="linear").in_reach.sum()
    space = vs.FeatureSpace(steps=games.STEPS, limits=games.SPACE.limits, valid="debt < 16000")
    found, expected = (
        games.game_of(table[:0], table, each, space, model_class="linear").in_reach
        for each in (model, games.MODEL)
    )
    assert found.tolist() == expected.tolist() and 0 < found.mean() < 0.5


def decide(rows, labels):
    return np.array(labels)[np.digitize(games.MODEL.margin(rows), [-0.5, 0])]


@pytest.mark.parametrize("name", ["release", "published"])
@pytest.mark.parametrize(
    ("labels", "words", "in_doubt"),
    [
        (None, ["decline", "Refer", "approve"], "'Refer'"),
        (None, ["refused", "referred", "accepted"], "'referred'"),
        (["C", "B", "A"], ["C", "refused", "A"], "'C'"),
        (None, ["declined", "refused", "approved"], None),
        (["refer", "refer", "approve"], ["refer", "refer", "approve"], None),
        (["refused", "referred", "accepted"], ["refused", "refused", "accepted"], None),
    ],
)
def test_a_decision_that_shows_a_band_rules_out_safe(name, labels, words, in_doubt):
    model = vs.wrap(lambda t: decide(t, labels), labels[-1]) if labels else games.MODEL
    rows = TABLE[:40].assign(decision=decide(TABLE[:40], words))
    doubts = bind(model, TABLE, vs.FeatureSpace(), "linear", **{name: rows}).doubts
    assert [f"holds {in_doubt}." in doubt for doubt in doubts] == [True] * bool(in_doubt)
