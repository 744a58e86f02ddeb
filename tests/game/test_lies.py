"""What players can report, and that the attackers keep to it."""

import games
import numpy as np
import pandas as pd
import pytest
from games import game_of, judged
from hypothesis import given, settings
from hypothesis import strategies as st
from loans import LINEAR, RATIO, STEPS, boosted, loans

import vsexplore as vs
from vsexplore.game import attackers
from vsexplore.game.knowledge import Knowledge


def mixed(n=400, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.normal(50, 10, n),
            "late": rng.poisson(1.5, n),
            "owner": rng.random(n) < 0.5,
            "job": rng.choice(["a", "b", "c"], n),
            "term": rng.choice([12, 36, 60], n),
            "bureau": np.where(rng.random(n) < 0.2, -9, rng.normal(600, 50, n)),
        }
    )


def score(rows):
    bureau = np.where(rows.bureau == -9, -1, (rows.bureau - 600) / 100)
    points = rows.income / 20 - 0.5 * rows.late + rows.owner + (rows.job == "a") - rows.term / 48
    return points + bureau - 1


MIXED = vs.wrap(score, 1, output="logit")
RULES = {"values": {"term": [12, 36, 60]}, "special": {"bureau": [-9]}}


def ceiling(mutable, **more):
    table = mixed()
    space = vs.FeatureSpace(mutable=[mutable], **RULES, **more)
    return judged([], table, MIXED, 0.1, space=space, model_class="trees").summary


@pytest.mark.parametrize(
    ("column", "smallest"),
    [
        ("late", lambda t: (t.late - 1).clip(lower=0)),
        ("owner", lambda t: True),
        ("job", lambda t: "a"),
        ("term", lambda t: t.term.map({12: 12, 36: 12, 60: 36})),
    ],
)
def test_a_column_always_moves_by_its_smallest_step_unless_it_was_given_one(column, smallest):
    table = mixed()
    refused = table[score(table) < 0]
    truth = 1000 * (score(refused.assign(**{column: smallest})) >= 0).mean()
    free, stepped = ceiling(column), ceiling(column, steps={column: 1})
    assert free["tempted"]["ceiling"] == pytest.approx(truth) and truth > 100
    assert free["data"]["verified"] == [name for name in table if name != column]
    assert stepped["tempted"]["ceiling"] == 0 and stepped["data"]["verified"] == list(table)


def test_whoever_has_a_code_can_state_an_amount():
    table = mixed()
    refused, amounts = table[score(table) < 0], table.bureau[table.bureau != -9]
    shifted = (refused.bureau + 0.1 * amounts.std(ddof=0)).clip(upper=amounts.max())
    best = refused.assign(bureau=np.where(refused.bureau == -9, amounts.median(), shifted))
    assert ceiling("bureau")["tempted"]["ceiling"] == pytest.approx(
        1000 * (score(best) >= 0).mean()
    )


def test_dummy_columns_move_as_one_category():
    table = pd.get_dummies(mixed()[["income", "job"]], dtype=int)
    model = vs.LinearModel({"income": 0.1, "job_a": 1.0, "job_b": 0.1, "job_c": 0.2}, -5.5)
    reach = game_of([], table, model, vs.FeatureSpace(immutable="income")).background.reach
    lie = reach.along("", np.array([0, 1.0, 0, 0]))[0]
    assert (lie.values[:, 1:] == [1, 0, 0]).all() and lie.is_told.any() and not lie.is_told.all()


def all_lies(game):
    """Those of every attacker who has read all the candidates."""
    read = game.publication.written(np.ones(len(game.publication.candidates), dtype=bool))
    known = Knowledge(game.background, read, lambda evidence: game._draws(evidence, 0), 0)
    return {way.lie for attacker in attackers.ALL for way in attacker(known)}


@settings(max_examples=6)
@given(st.integers(0, 100), st.sampled_from([0.05, 0.4]))
def test_every_lie_is_within_the_radius_or_one_smallest_step(seed, radius):
    table = mixed(120, seed)
    space = vs.FeatureSpace(immutable="job", directions={"income": "up"}, **RULES)
    game = game_of(table[:12], table, MIXED, space, radius, model_class="trees")
    truth = table.iloc[game.players].reset_index(drop=True)
    units = {x.name: x.step for x in game.rules.encoding.features}
    for lie in all_lies(game):
        told = game.rules.encoding.rows(lie.values)
        assert told.job.equals(truth.job) and (told.income >= truth.income).all()
        assert told.term.isin([12, 36, 60]).all() and (told.late % 1 == 0).all()
        shifts = told.drop(columns="job").astype(float) - truth.drop(columns="job").astype(float)
        is_near = np.sqrt((shifts / pd.Series(units).drop("job")).pow(2).sum(axis=1)) < radius
        one_step = (shifts.late.abs() == 1) | (shifts.term.abs() == 24) | (shifts.owner != 0)
        one_step |= (truth.bureau == -9) & (shifts.bureau != 0)
        assert (is_near | (one_step & ((shifts != 0).sum(axis=1) == 1))).all()


def test_a_linear_score_gets_the_best_lie_there_is():
    game = game_of([], games.applicants(300))
    reach = game.background.reach
    gains = (reach.along("", games.SLOPES)[0].points - reach.truths) @ games.SLOPES
    np.testing.assert_allclose(gains, 0.3 * np.linalg.norm(games.SLOPES), rtol=1e-3)


@pytest.mark.parametrize("is_linear", [True, False])
def test_derived_columns_follow_every_lie(is_linear):
    table = loans(300)
    model = LINEAR if is_linear else boosted(table)
    game = game_of(table[:30], table, model, vs.FeatureSpace(steps=STEPS, derived=RATIO))
    for lie in all_lies(game):
        income, debt, dti = lie.values.T
        np.testing.assert_allclose(dti, 100 * debt / income)
    assert game.play(np.ones(30, dtype=bool)).added > 0.5 * 1000 * game.in_reach.mean() > 50
