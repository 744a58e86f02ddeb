"""What a player makes of their own notice."""

import games
import numpy as np
import pytest
from games import MODEL, SPACE, judged

import vsexplore as vs
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.binding.population import bind
from vsexplore.game.attackers.notice import beliefs
from vsexplore.game.letters import Letters


@pytest.mark.parametrize("seed", range(3))
def test_beliefs_agree_with_rejection_sampling(seed):
    rng = np.random.default_rng(seed)
    root, mean, at = rng.normal(size=(5, 5)) / 2, rng.normal(size=5) / 2, rng.normal(size=(1, 5))
    draws = mean + rng.normal(size=(400_000, 5)) @ root.T
    walls = rng.normal(size=(3, 5))
    walls = np.vstack([walls * np.sign(walls @ draws[0])[:, None], np.zeros(5)])
    kept = draws[(draws @ walls.T >= 0).all(axis=1)]
    means, errors = beliefs(mean, root @ root.T, walls[None], at)
    assert (np.abs(means[0] - kept.mean(axis=0)) < 0.25 * kept.std(axis=0)).all()
    assert errors[0] == pytest.approx((kept @ at[0]).std(), rel=0.15)


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_letter_says_only_what_is_true_and_rules_out_models_that_would_write_another(
    count, ordered
):
    population = bind(MODEL, games.applicants(200), SPACE)
    refused = population.table[~population.table.favourable]
    given = Reasoner.of(vs.Reasons(count, ordered=ordered), population, None).explain(refused)
    letters = Letters.of(given)
    statements = letters.statements(slice(None))
    assert (statements @ games.SLOPES >= -1e-9).all()

    def letter(shortfalls):
        named = [x for x in np.argsort(-shortfalls)[:count] if shortfalls[x] > 0]
        return named if ordered else sorted(named)

    for weights in np.random.default_rng(0).normal(size=(20, 3)):
        alike = [letter(gap * weights) == letter(gap * games.SLOPES) for gap in letters.gaps]
        assert ((statements @ weights >= 0).all(axis=1) == alike).all()


def test_what_a_notice_gives_away_is_not_put_down_to_the_release():
    plain, told = (
        judged([], applicants=vs.Applicants(notice=notice)) for notice in (None, vs.Reasons(3))
    )
    assert plain.summary["tempted"]["without"] == 0 and told.summary["tempted"]["without"] > 50
    assert told.summary["tempted"]["upper"] == 0


def test_a_notice_is_judged_by_the_game_under_the_usual_budget():
    table = games.applicants()
    result = vs.audit(MODEL, table, table[:100], applicants=vs.Applicants(notice=vs.Reasons(2)))
    summary = result.summary
    assert (summary["budget"], summary["within_kappa"], summary["obstacle"]) == (20, None, "leak")
    assert set(result.tables["disclosures"]["disclosure"]) == {"their notice", "this release"}
