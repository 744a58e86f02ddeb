"""Work that games share or remember changes no outcome."""

from dataclasses import replace

import numpy as np
import pytest
from games import MODEL, applicants, game_of
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.core import Evidence
from vsexplore.game import memory
from vsexplore.game.fitting import LinearFit, lifted

TABLE = applicants(400)
STEPPED = vs.wrap(lambda rows: MODEL.margin(rows.round(-1)) >= 0, favourable=True)


@pytest.mark.parametrize("change", [{"radius": 0.15}, {"verified": frozenset(["income"])}])
def test_a_game_made_from_another_plays_as_a_new_one_does(change):
    game, kept = game_of(TABLE[:16], TABLE, STEPPED, model_class="trees"), np.ones(16, dtype=bool)
    first = game.play(kept).contest.counts[1]
    made = replace(game, threat=replace(game.threat, **change))
    wins = made.play(kept).contest.counts[1]
    assert made.background.crowd is game.background.crowd and not np.array_equal(wins, first)
    np.testing.assert_array_equal(wins, replace(made, _bases=[]).play(kept).contest.counts[1])


def test_other_players_share_nothing():
    game = game_of([], TABLE)
    everyone, half = game.background.reach.start, replace(game, players=game.players[::2])
    np.testing.assert_array_equal(half.background.reach.start, everyone[::2])


def test_each_row_is_asked_about_once():
    known, asked = memory.Memory(), []
    first = np.array([[1, 0], [0, 1], [1, 0], [np.nan, 0]])
    for rows in (first, np.array([[0.0, 1], [5, 0]]), first[2:]):
        sums = np.nansum(rows * [1, 10], axis=1)
        found = known.answers("", rows, lambda new, sums=sums: asked.append(len(new)) or sums[new])
        np.testing.assert_array_equal(found, sums)
    assert asked == [3, 1]
    assert known.answers("another question", first, lambda new: new * 0.0).tolist() == [0] * 4


@pytest.mark.parametrize(("most_slots", "has_room"), [(1 << 22, True), (2000, False)])
def test_answers_stay_right_as_the_memory_grows_or_starts_afresh(most_slots, has_room, monkeypatch):
    monkeypatch.setattr(memory, "_MOST_SLOTS", most_slots)
    known, rng, asked = memory.Memory(), np.random.default_rng(0), []
    for size in rng.integers(0, 3000, 30):
        rows = rng.integers(-10, 10, (size, 3)) / 4
        sums = rows @ [1, 100, 10_000]

        def ask(new, sums=sums):
            asked.extend(sums[new])
            return sums[new]

        np.testing.assert_array_equal(known.answers("", rows, ask), sums)
    assert (len(asked) == len(set(asked))) == has_room


@pytest.mark.parametrize("variance", [0.3, 100])
def test_a_fit_is_scikit_learns(variance):
    game = game_of([], TABLE)
    crowd, table = game.background.crowd, game.publication.population.table[np.arange(40)]
    theirs = LogisticRegression(C=variance, fit_intercept=False)
    theirs.fit(lifted(crowd, table.points), table.favourable)
    ours = LinearFit.of(crowd, Evidence(table.points, table.favourable), None, variance)
    np.testing.assert_allclose(ours.mean, theirs.coef_[0], rtol=1e-4)
